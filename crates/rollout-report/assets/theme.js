// Light or dark: as the system has it, until the reader chooses. The browser remembers the choice.

const THEME_KEY = "rollout-theme";

/** A browser may refuse storage to a file, and the choice then lasts as long as the page. */
function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    return null;
  }
}

function themeButton() {
  const { dataset } = document.documentElement;
  dataset.theme = withStorage((storage) => storage.getItem(THEME_KEY)) ?? "";
  return action("Switch between light and dark", "◐", () => {
    const isDark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    dataset.theme = isDark ? "light" : "dark";
    withStorage((storage) => storage.setItem(THEME_KEY, dataset.theme));
  });
}
