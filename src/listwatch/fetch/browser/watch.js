// Runs before a page's own scripts, and lets the crawl ask how the page is getting on.
(() => {
  const LONGEST_TIMER = 3000;
  const timers = new Set();
  let changes = 0;
  let badData = "";

  const { setTimeout, clearTimeout } = window;
  window.setTimeout = (action, delay, ...rest) => {
    const id = setTimeout(action, delay, ...rest);
    if (!(delay > LONGEST_TIMER)) {
      timers.add(id);
      setTimeout(() => timers.delete(id), delay);
    }
    return id;
  };
  window.clearTimeout = (id) => {
    timers.delete(id);
    clearTimeout(id);
  };

  new MutationObserver(() => changes++).observe(document, { subtree: true, childList: true, characterData: true });

  // A page may catch this error and then show an empty list.
  const { json } = Response.prototype;
  Response.prototype.json = function () {
    return json.call(this).catch((error) => {
      badData = this.url;
      throw error;
    });
  };

  // A copy in which what shadow roots hold stands in the open.
  const copyOf = (node, inert) => {
    const copy = inert.importNode(node, false);
    for (const child of [...(node.shadowRoot?.childNodes ?? []), ...node.childNodes]) {
      if (child.nodeName !== "NOSCRIPT") copy.appendChild(copyOf(child, inert));
    }
    return copy;
  };

  const progress = () => ({ changes, timers: timers.size, badData });
  const markup = (mark, longest) => {
    const root = copyOf(document.documentElement, document.implementation.createHTMLDocument());
    root.setAttribute(mark, "");
    const html = root.outerHTML;
    return html.length > longest ? null : html.toWellFormed();
  };
  Object.defineProperty(window, "__listwatch", { value: Object.freeze({ progress, markup }) });
})();
