// A double-click opens a Markdown cell but leaves no caret in it, so what a student then types is
// taken for shortcuts, some of which delete cells. This is a whole extension, in the shape that
// JupyterLab loads, so it needs no build.

window._JUPYTERLAB ??= {};
window._JUPYTERLAB.derail = {
  init() {},
  get: async () => () => ({
    __esModule: true,
    default: {
      id: "derail:caret",
      autoStart: true,
      activate(app) {
        const edit = async (event) => {
          if (!event.target.closest(".jp-MarkdownCell .jp-RenderedMarkdown")) return;
          await new Promise(requestAnimationFrame); // JupyterLab opens the cell first
          const cell = app.shell.currentWidget?.content?.activeCell;
          if (cell?.rendered !== false) return;
          await app.commands.execute("notebook:enter-edit-mode");
          // What is typed then replaces the line that asks for it, and never the bold one above.
          const line = cell.editor.lineCount - 1;
          const text = cell.editor.getLine(line);
          const end = { line, column: text.length };
          const start = text.startsWith("*Double-click here") ? { line, column: 0 } : end;
          cell.editor.setSelection({ start, end });
        };
        document.addEventListener("dblclick", edit, true);
      },
    },
  }),
};
