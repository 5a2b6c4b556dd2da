//! OfficeQA through its public interface.

mod bulletins;
mod confinement;
mod files;
mod modes;
mod oracle;
mod properties;
mod scoring;
mod search;
mod support;
mod tools;
