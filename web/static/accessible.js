// What the theme leaves out, for screen readers and for the keyboard.

function letKeysScroll() {
  for (const part of document.querySelectorAll("pre, .math, .cell_output, .table-wrapper")) {
    if (part.scrollWidth > part.clientWidth) part.tabIndex = 0;
  }
}

addEventListener("DOMContentLoaded", () => {
  for (const caption of document.querySelectorAll(".caption[role=heading]")) caption.ariaLevel = 2;
  document.querySelector(".sidebar-drawer").ariaLabel = "The site's menu";
  document.querySelector(".toc-drawer").ariaLabel = "On this page";
  new ResizeObserver(letKeysScroll).observe(document.querySelector("article")); // or a fold opens
});
