// A render graph as cards with sockets. All that it knows of types, order and problems, the compiler told it.

const SOCKET_COLORS = new Map([
  ["fbo", "#5aa7f7"], ["color_texture", "#ffd15c"], ["depth_texture", "#4cc9a0"], ["buffer", "#f07fa6"],
  ["shadow", "#b994f7"], ["", "#ff7373"],
]);

function colorOf(type) {
  const hue = [...type].reduce((hash, letter) => (31 * hash + letter.codePointAt(0)) % 360, 0);
  return SOCKET_COLORS.get(type) ?? `hsl(${hue} 45% 68%)`;
}

const sameEnd = (a, b) => a[0] === b[0] && a[1] === b[1];

class Passes {
  graph = { nodes: [], links: [], problems: [] };
  times = {};
  fields = new Map();
  fitted = false;
  wires = element("svg");
  board = new Board(byId("pass-board"), (target) => this.select(this.cards.indexOf(target.closest(".card"))));

  constructor() {
    byId("fit-passes").onclick = () => this.fit();
  }

  take(graph) {
    const focused = this.cards?.indexOf(document.activeElement);
    this.graph = graph;
    this.cards = graph.nodes.map((node, index) => this.card(node, index));
    fill(this.board.world, this.wires, this.cards);
    this.cards[focused]?.focus({ preventScroll: true });
    const types = new Set(graph.nodes.flatMap((node) => node.sockets.map((socket) => socket.type)).filter(Boolean));
    fill(byId("socket-legend"), [...types].map((type) => element("i", { style: { "--tone": colorOf(type) } }, type)));
    this.drawWires();
    this.takeTimes(this.times);
    this.listProblems();
    this.select(this.selected);
    this.shown();
  }

  card(node, index) {
    const problems = this.graph.problems.filter((problem) => problem.node === index);
    const rows = node.sockets.map(({ side, name, type, optional }) => {
      const socket = element("i.socket", { title: type, style: { "--tone": colorOf(type) } });
      Object.assign(socket.dataset, { node: index, side, name, type });
      socket.classList.toggle("linked", side === "in" && Boolean(this.linkInto([index, name])));
      const row = element(`div.row.${side}`, socket, element("span", name));
      row.classList.toggle("optional", optional);
      row.classList.toggle("faulty", problems.some((problem) => problem.socket === name));
      return row;
    });
    const card = element(`div.card.${node.is_pass ? "shader" : "objects"}`, { style: placed(node), ...FOCUSABLE },
      cardHead(node.name || node.title, ""), rows);
    card.classList.toggle("idle", node.muted || (node.is_pass && !node.step && !this.graph.problems.length));
    return card;
  }

  takeTimes(times) {
    this.times = times;
    this.graph.nodes.forEach((node, index) => {
      const [order, name] = node.step ?? [], unused = node.is_pass && !this.graph.problems.length && "unused";
      const role = node.muted ? "muted" : order ? `pass ${order}` : unused;
      const parts = [`node ${index}`, node.name ? node.title : role, Object.hasOwn(times, name) && duration(times[name])];
      this.cards[index].querySelector("small").textContent = parts.filter(Boolean).join(" · ");
    });
  }

  linkInto(end) {
    return this.graph.links.find((link) => sameEnd(link.to, end));
  }

  socketAt(side, [index, name]) {
    const node = this.graph.nodes[index], { head, row } = state.sizes;
    const at = node.sockets.findIndex((socket) => socket.side === side && socket.name === name);
    return { x: node.x + (side === "out" ? node.width : 0), y: node.y + head + (at + 0.5) * row, type: node.sockets[at].type };
  }

  wire(from, to) {
    return element("path", { d: curve(from, to), style: { "--tone": colorOf(from.type ?? to.type) } });
  }

  drawWires(except) {
    const links = this.graph.links.filter((link) => link !== except);
    fill(this.wires, links.map((link) => this.wire(this.socketAt("out", link.from), this.socketAt("in", link.to))));
  }

  listProblems(problems = this.graph.problems) {
    const running = this.graph.nodes.filter((node) => node.step).length;
    this.cards.forEach((card, index) => {
      const own = problems.find((problem) => problem.node === index);
      card.classList.toggle("faulty", Boolean(own));
      card.querySelector(".fault")?.remove();
      if (own) card.append(element("p.fault", own.reason ?? own.message));
    });
    fill(byId("problems"), problems.length
      ? problems.map(({ message, node }) => element("button.problem", { onclick: () => this.select(node) }, message))
      : element("p.valid", `✓ Compiles to ${counted(running, "pass", "passes")}`));
  }

  select(index) {
    const node = this.graph.nodes[index];
    this.selected = node && index;
    this.cards.forEach((card, other) => card.classList.toggle("selected", other === index));
    const form = node && JSON.stringify([index, node.title, node.summary, node.parameters.map(({ name, choices }) => [name, choices])]);
    if (!form || form !== this.form) {
      this.fields = new Map();
      fill(byId("properties"), node ? this.aboutNode(node, index) : this.aboutGraph());
    } else if (!this.unanswered) { // or an answer would bring back a value that has been replaced since
      for (const { name, value } of node.parameters) this.fields.get(`set ${name}`).show(value);
      this.fields.get("rename name")?.show(node.name);
      this.fields.get("mute muted")?.show(node.muted);
    }
    this.form = form;
  }

  aboutGraph() {
    const running = [...this.graph.nodes.entries()].filter(([, node]) => node.step);
    running.sort(([, a], [, b]) => a.step[0] - b.step[0]);
    return section("Runs in this order", running.map(([index, node]) =>
      entry("shader", node.name || node.title, `node ${index}`, () => this.select(index))));
  }

  aboutNode(node, index) {
    const fields = node.parameters.map((parameter) =>
      this.field(parameter, { do: "set", node: index, name: parameter.name }, "value"));
    return [element("h2", node.title), element("p.quiet", node.summary.replaceAll("`", "")), section("Parameters", fields)];
  }

  /** A new value is sent as the `key` of `change`. Only the editor sends. */
  field(parameter, change, key) {
    const field = new Field(parameter, this.send && ((value, refuse) => this.send({ ...change, [key]: value }, refuse)));
    this.fields.set(`${change.do} ${parameter.name}`, field);
    return field.label;
  }

  shown() {
    if (!this.fitted && this.graph.nodes.length && this.board.frame.clientWidth) this.fit(READABLE_ZOOM / 1.3);
  }

  fit(least) {
    this.fitted = true;
    this.board.fit(this.graph.nodes.map((node) => ({ ...node, height: cardHeight(node.sockets.length) })), least);
  }

  key() {
    return false;
  }
}
