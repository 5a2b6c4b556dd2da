//! The registry's options as flags, and back.

use clap::builder::{OsStringValueParser, TypedValueParser};
use clap::parser::ValueSource;
use clap::{Arg, ArgAction, ArgMatches, Command};
use rollout_harness::{Config, Flag, Operation, Registry, ValueKind};

/// Begins the id of each argument that stands for an option, which sets it apart from the
/// command's own arguments.
const OPTION: &str = "option:";

/// Gives `command` a subcommand for each benchmark, with the arguments `A` and its options.
pub(crate) fn per_benchmark<A: clap::Args>(
    command: Command,
    registry: &Registry,
    operation: Operation,
) -> Command {
    let subcommands = registry.iter().map(|benchmark| {
        let help = benchmark.help();
        let own = A::augment_args(Command::new(benchmark.name().to_owned())).about(help.about);
        let own = own.mut_args(|arg| match arg.get_id().as_str() {
            "data" => arg.help(help.data),
            "predictions" => arg.help(help.predictions),
            _ => arg,
        });
        add(own, benchmark.flags(operation).into_iter().map(checked))
    });
    command.subcommands(subcommands).subcommand_required(true).arg_required_else_help(true)
}

/// Gives `command` the options of every benchmark, since it learns the benchmark only later.
pub(crate) fn of_all(command: Command, registry: &Registry, operation: Operation) -> Command {
    let all: Vec<_> = (registry.iter())
        .flat_map(|it| it.flags(operation).into_iter().map(|flag| (it.name(), flag)))
        .collect();
    let mut names = std::collections::HashSet::new();
    let args = all.iter().filter(|(_, flag)| names.insert(&flag.name)).map(|(_, first)| {
        let users: Vec<_> = all.iter().filter(|(_, flag)| flag.name == first.name).collect();
        let is_alike = users.iter().all(|(_, it)| (&it.help, it.kind) == (&first.help, first.kind));
        if is_alike && users.len() == registry.iter().count() {
            return checked(first.clone());
        }
        let help = users.iter().map(|(benchmark, flag)| format!("For {benchmark}: {}", help(flag)));
        // A value that one benchmark refuses may suit another.
        let arg = if is_alike { checked(first.clone()) } else { unchecked(first) };
        arg.help(help.collect::<Vec<_>>().join("\n"))
    });
    let inherits = matches!(operation, Operation::Rescore | Operation::Judge);
    add(command, args.map(|arg| if inherits { inherited(arg) } else { arg }))
}

/// The options that were given.
pub(crate) fn config(matches: &ArgMatches) -> Config {
    let given = |id: &&str| matches.value_source(id) == Some(ValueSource::CommandLine);
    let ids = matches.ids().map(clap::Id::as_str).filter(|id| id.starts_with(OPTION)).filter(given);
    ids.fold(Config::default(), |config, id| {
        let words = matches.get_raw(id).into_iter().flatten().map(Into::into);
        config.with_text(&id[OPTION.len()..], words.collect())
    })
}

/// The flag of the option with this name.
pub(crate) fn long(name: &str) -> String {
    name.replace('_', "-")
}

/// Leaves out an option with the name of one of the command's own flags, and says so.
fn add(mut command: Command, args: impl Iterator<Item = Arg>) -> Command {
    for arg in args {
        let is_taken = matches!(arg.get_long(), Some("help" | "verbose"))
            || command.get_arguments().any(|own| own.get_long() == arg.get_long());
        if is_taken {
            let long = arg.get_long().unwrap_or_default();
            eprintln!("warning: a benchmark's option cannot be named --{long}, and is left out");
        } else if (arg.get_long(), arg.get_help_heading()) == (Some("model"), Some("Model")) {
            let dry_run = command.get_arguments().map(Arg::get_id).find(|id| *id == "dry_run");
            let instead = dry_run.cloned().into_iter().chain([format!("{OPTION}profile").into()]);
            command = command.arg(arg.required_unless_present_any(instead));
        } else {
            command = command.arg(arg);
        }
    }
    command
}

/// A value that does not suit the option is then a mistake in the arguments.
fn checked(flag: Flag) -> Arg {
    match unchecked(&flag) {
        switch if flag.kind == ValueKind::Bool => switch,
        arg => arg.value_parser(OsStringValueParser::new().try_map(move |word| flag.check(&word))),
    }
}

fn unchecked(flag: &Flag) -> Arg {
    let arg = Arg::new(format!("{OPTION}{}", flag.name))
        .long(long(&flag.name))
        .help(help(flag))
        .help_heading(flag.heading);
    match flag.kind {
        _ if flag.is_list && flag.separator.is_none() => {
            arg.value_name(&flag.value_name).action(ArgAction::Append).num_args(1..)
        }
        ValueKind::Bool => arg.action(ArgAction::SetTrue),
        _ => arg.value_name(&flag.value_name).allow_negative_numbers(true),
    }
}

/// An option that is left out is taken from the run. So it shows no default, and a switch needs
/// a way to be turned off.
fn inherited(arg: Arg) -> Arg {
    let help = arg.get_help().map(ToString::to_string).unwrap_or_default();
    let lines = help.lines().filter_map(|line| line.split(" [default: ").next());
    let arg = arg.help(lines.collect::<Vec<_>>().join("\n"));
    if !matches!(arg.get_action(), ArgAction::SetTrue) {
        return arg;
    }
    let arg = arg.action(ArgAction::Set).value_name("BOOL").num_args(0..=1);
    arg.require_equals(true).default_missing_value("true")
}

fn help(flag: &Flag) -> String {
    flag.default.iter().fold(flag.help.clone(), |help, value| format!("{help} [default: {value}]"))
}
