// The front end of StreamWidget.

export default () => {
  let page;
  return {
    // A listener added in `render` would miss the first messages.
    initialize({ model }) {
      page = new Page((request) => model.send(request));
      page.isOriginal = model.get("_is_first");
      page.load(model.get("_page"));
      model.on("change:_page", () => page.load(model.get("_page")));
      model.on("msg:custom", (message) => page.receive(message));
      model.on("comm_live_update comm:close", () => page.abandon());
      model.send("loaded");
    },
    render({ el }) {
      el.classList.add("ips-widget-box");
      const view = new StreamView(page, el);
      return () => view.close();
    },
  };
};
