// The button that switches between light and dark. Until it is pressed, the system decides.

function startTheme(button) {
  const root = document.documentElement;
  const systemDark = matchMedia("(prefers-color-scheme: dark)");
  const isDark = () => (root.dataset.theme ? root.dataset.theme === "dark" : systemDark.matches);
  const label = () => (button.textContent = isDark() ? "Light" : "Dark");
  const stored = (use) => {
    try {
      return use(localStorage);
    } catch {
      return null; // a sandboxed frame, such as a CI server's preview, has no storage
    }
  };

  const kept = stored((storage) => storage.getItem("tfprof-etl-theme"));
  if (kept === "light" || kept === "dark") root.dataset.theme = kept;
  button.onclick = () => {
    root.dataset.theme = isDark() ? "light" : "dark";
    stored((storage) => storage.setItem("tfprof-etl-theme", root.dataset.theme));
    label();
  };
  systemDark.addEventListener("change", label);
  label();
  button.hidden = false;
}
