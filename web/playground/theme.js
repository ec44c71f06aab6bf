// Light or dark, as the reader chose on the site, whose theme (Furo) keeps that in localStorage.
// It runs before the page is drawn, so that the other colours never flash.

const systemIsDark = matchMedia("(prefers-color-scheme: dark)");

function followTheme() {
  let chosen = null;
  try {
    chosen = localStorage.getItem("theme");
  } catch {} // the browser stores nothing, so nothing was chosen
  const isDark = chosen === "dark" || (chosen !== "light" && systemIsDark.matches);
  document.documentElement.dataset.theme = isDark ? "dark" : "light";
}

followTheme();
systemIsDark.addEventListener("change", followTheme);
addEventListener("storage", followTheme);
addEventListener("pageshow", followTheme); // after Back
