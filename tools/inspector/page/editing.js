// The editor. It changes nothing itself: it sends each change, and draws the graph that comes back.

class Editing extends Passes {
  queue = Promise.resolve();
  unanswered = 0;

  constructor() {
    super();
    document.body.classList.add("editable");
    for (const action of ["undo", "redo", "save"]) byId(action).onclick = () => this.send({ do: action });
    byId("arrange").onclick = () => this.send({ do: "arrange" }).then(() => this.fit());
    byId("add").onclick = () => this.offer();
    this.board.frame.ondblclick = (event) => event.target.closest(".card") || this.offer(this.board.pointOf(event));
    this.board.world.onpointerdown = (press) => {
      const socket = press.target.closest(".socket"), card = press.target.closest(".card");
      if (!card || press.button) return;
      press.stopPropagation();
      document.activeElement.blur();
      if (socket) this.dragLink(press, socket.dataset);
      else this.dragCard(press, this.cards.indexOf(card));
    };
  }

  /** Requests go one at a time, in the order in which they were made. */
  enqueue(request) {
    const done = this.queue.then(request);
    this.queue = done.catch(() => {});
    return done;
  }

  /** `refuse` is told the reason if the change is refused. */
  send(change, refuse) {
    this.unanswered++;
    return this.enqueue(async () => {
      let graph;
      try {
        graph = await this.answer(change);
      } catch (error) {
        graph = { ...this.graph, refused: `Nothing was changed or saved: ${error.message}` };
      }
      const { refused, warning, overtaken, ...now } = graph;
      this.unanswered--;
      if (refused) refuse?.(refused);
      if (refused || warning) toast(refused ?? warning);
      else byId("toast").hidden = true;
      if (now.nodes.length !== this.graph.nodes.length) this.selected = change.do === "add" ? now.nodes.length - 1 : undefined;
      this.take(now);
      if (change.do === "add" && !refused) this.board.bringIn(this.cards.at(-1));
    });
  }

  async answer(change) {
    const wrong = change.do === "save" && [...this.fields.values()].find((field) => field.refused);
    if (wrong) {
      wrong.input.focus();
      return { ...this.graph, refused: `Not saved: ${wrong.refused}. Put it right, or press Esc.` };
    }
    const ask = (more) => call("edit", { ...change, ...more, revision: this.graph.revision });
    const graph = await ask();
    return graph.overtaken && confirm(`Another program has changed ${state.title}. Overwrite it?`) ? ask({ overwrite: true }) : graph;
  }

  /** Follow the passes' files, the graph's file and other pages. */
  watch() {
    return this.enqueue(async () => {
      const { revision, reloads, outside } = this.graph, graph = await call("watch", { revision, reloads, outside });
      if (this.failure?.unanswered) this.drawn = undefined;
      if (graph.nodes) this.take(graph);
      else if (!this.drawn) this.preview();
    });
  }

  take(graph) {
    const button = (text, action) => element("button", { onclick: () => this.send({ do: action }) }, text);
    super.take(graph);
    fill(byId("notices"),
      graph.outside && element("p.notice", `Another program has ${graph.outside} ${state.title}. `,
        graph.outside === "changed" ? button("Load it", "reload") : button("Write it again", "save")),
      graph.recoverable && element("p.notice", "An earlier run left unsaved edits. ", button("Recover", "recover"), button("Discard", "discard")));
    byId("undo").disabled = !graph.undo;
    byId("redo").disabled = !graph.redo;
    byId("save").classList.toggle("on", graph.modified);
    const wrong = [...this.fields.values()].some((field) => field.refused);
    byId("status").textContent = graph.modified || wrong ? "Not saved" : "Saved";
    this.preview();
  }

  listProblems() {
    const failure = this.failure && !this.graph.problems.length;
    super.listProblems(failure ? [this.failure] : this.graph.problems);
    byId("preview").classList.toggle("outdated", Boolean(failure) || this.graph.problems.length > 0);
  }

  /** Draw until the picture is of the graph as it now is. Moving a card does not change it. */
  async preview() {
    const meaning = () => JSON.stringify([this.graph.nodes, this.graph.links, this.graph.reloads], (key, value) => (key === "x" || key === "y" ? 0 : value));
    if (this.drawing) return;
    this.drawing = true;
    while (!this.graph.problems.length && this.drawn !== meaning()) {
      this.drawn = meaning();
      byId("preview").ariaBusy = true;
      try {
        const { png, gpu_times = {}, failure } = await call("preview");
        if (png) byId("preview").src = `data:image/png;base64,${png}`;
        this.failure = failure;
        this.takeTimes(gpu_times);
      } catch (error) {
        this.failure = { message: error.message, unanswered: true };
      }
      this.listProblems();
    }
    this.drawing = byId("preview").ariaBusy = false;
  }

  dragCard(press, index) {
    const node = this.graph.nodes[index], start = this.board.pointOf(press);
    const grip = { x: start.x - node.x, y: start.y - node.y };
    let place;
    this.select(index);
    track(press, (event) => {
      const at = this.board.pointOf(event);
      place = { x: Math.round(at.x - grip.x), y: Math.round(at.y - grip.y) };
      Object.assign(this.cards[index].style, placed(Object.assign(this.graph.nodes[index], place)));
      this.drawWires();
    }, (_, dragged) => dragged && this.send({ do: "move", node: index, ...place }));
  }

  /** A press on a linked input picks up that link's end. */
  dragLink(press, { node, side, name }) {
    const pressed = [Number(node), name], lifted = side === "in" && this.linkInto(pressed);
    const [heldSide, held] = lifted ? ["out", lifted.from] : [side, pressed];
    const anchor = this.socketAt(heldSide, held), inOrder = (own, other) => (heldSide === "out" ? [own, other] : [other, own]);
    for (const socket of this.board.world.querySelectorAll(".socket")) {
      socket.classList.toggle("fits", socket.dataset.side !== heldSide && socket.dataset.type === anchor.type);
    }
    track(press, (event) => {
      this.board.world.classList.add("linking");
      this.drawWires(lifted);
      this.wires.append(this.wire(...inOrder(anchor, this.board.pointOf(event))));
    }, (event, dragged) => {
      this.board.world.classList.remove("linking");
      this.drawWires();
      const row = document.elementFromPoint(event.clientX, event.clientY)?.closest(".row");
      const onto = row?.querySelector(".socket")?.dataset;
      const other = onto && onto.side !== heldSide ? [Number(onto.node), onto.name] : null;
      if (!dragged || !(other || lifted) || (other && lifted && sameEnd(other, pressed))) return;
      const [source, target] = inOrder(held, other);
      this.send({ do: "link", source, target, instead_of: lifted ? pressed : null });
    });
  }

  /** List what can be added at a point, by default near the top of the view. */
  offer(point) {
    const dialog = byId("catalog"), [input, list] = dialog.children;
    const { left, top, width } = this.board.frame.getBoundingClientRect();
    const { x, y } = point ?? this.board.pointOf({ clientX: left + width / 3, clientY: top + 24 });
    input.value = "";
    input.oninput = () => {
      const found = this.graph.catalog.filter(([type]) => type.toLowerCase().includes(input.value.trim().toLowerCase()));
      if (input.value) found.sort(([a], [b]) => a.length - b.length);
      fill(list, found.map(([type, summary, isPass]) => entry(isPass ? "shader" : "objects", type, summary.replaceAll("`", ""), () => {
        dialog.close();
        this.send({ do: "add", type, x: Math.round(x), y: Math.round(y) });
      })));
      list.firstChild?.classList.add("current");
    };
    input.onkeydown = (event) => {
      const current = list.querySelector(".current");
      const next = { ArrowDown: current?.nextSibling ?? list.firstChild, ArrowUp: current?.previousSibling ?? list.lastChild }[event.key];
      if (!next && event.key !== "Enter") return;
      event.preventDefault(); // or Enter would press the button that gets the focus back
      if (!next) return current?.click();
      current.classList.remove("current");
      next.classList.add("current");
      next.scrollIntoView({ block: "nearest" });
    };
    input.oninput();
    dialog.showModal();
  }

  aboutGraph() {
    return [super.aboutGraph(), section("How to", element("p.quiet",
      "Double-click to add a node. Drag between sockets to link them, and off an input to cut its link. ",
      "Delete removes the selected node, and M mutes it."))];
  }

  aboutNode(node, index) {
    return [
      super.aboutNode(node, index),
      section("Node",
        this.field({ name: "name", value: node.name }, { do: "rename", node: index }, "name"),
        node.is_pass && this.field({ name: "muted", value: node.muted }, { do: "mute", node: index }, "muted")),
      element("button", { onclick: () => this.remove(index) }, "Delete"),
    ];
  }

  remove(index) {
    this.select(undefined); // a second press must not remove the node that takes its number
    this.send({ do: "remove", node: index });
  }

  key(event) {
    const key = event.key.toLowerCase(), node = this.graph.nodes[this.selected];
    if (event.ctrlKey || event.metaKey) {
      const action = { s: "save", y: "redo", z: event.shiftKey ? "redo" : "undo" }[key];
      if (action === "save") document.activeElement.blur(); // which sends a value that is being typed
      return Boolean(action && this.send({ do: action }));
    }
    if (key === "a") this.offer();
    else if (node && (key === "delete" || key === "backspace")) this.remove(this.selected);
    else if (node?.is_pass && key === "m") this.send({ do: "mute", node: this.selected, muted: !node.muted });
    else return false;
    return true;
  }
}
