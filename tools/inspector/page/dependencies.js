// The dependency graph, lit by the chosen frame: a lane for each group of like objects, and one for the whole frame.

const LANE_TITLE = 40, LANE_GAP = 44;

class Dependencies {
  groups = [];
  frames = [];
  objects = [];
  nodes = new Map();
  links = [];
  following = true;
  fitted = false;
  details = new Details(this);
  board = new Board(byId("dependency-board"), (target) => this.select(target.closest(".card")?.dataset.key));

  constructor() {
    const search = byId("search"), firstMatch = () => this.details.panel.querySelector(".entry");
    search.oninput = () => this.select(undefined);
    search.onkeydown = (event) => {
      if (event.key === "Escape") search.blur();
      if (!this.wanted() || !["Enter", "ArrowDown"].includes(event.key)) return;
      event.preventDefault();
      firstMatch()?.[event.key === "Enter" ? "click" : "focus"]();
    };
    byId("fit-dependencies").onclick = () => this.fit();
    byId("whole-frame").onclick = () => {
      const lane = this.groups.at(-1), lit = lane.nodes.filter((node) => node.card.classList.contains("dirty"));
      this.board.fit((lit.length ? lit : lane.nodes).map((node) => ({ ...node, y: lane.box.y + LANE_TITLE + node.y })));
    };
    byId("follow").hidden = !state.live;
    byId("follow").onclick = () => {
      this.following = !this.following;
      this.takeFrames(this.frames);
    };
  }

  takeStructure({ groups, totals, other_memory, objects }) {
    const focused = document.activeElement.dataset.key, lanes = new Map(groups.map((group) => [group.number || -1, group]));
    Object.assign(this, { groups, otherMemory: other_memory, nodes: new Map(), links: [] });
    this.objects = objects.ids.map((id, index) => ({ id, index, name: objects.names[index], lane: lanes.get(objects.groups[index]) }));
    let top = 0;
    fill(this.board.world, groups.map((group) => {
      group.box = { x: 0, y: top, width: group.width, height: LANE_TITLE + group.height };
      top += group.box.height + LANE_GAP;
      return this.lane(group);
    }));
    this.nodes.get(focused)?.card.focus({ preventScroll: true });
    byId("totals").textContent = totals;
    byId("whole-frame").hidden = !lanes.has(-1);
  }

  lane(group) {
    const cards = group.nodes.toSorted((a, b) => a.x - b.x || a.y - b.y).map((node) => {
      const lines = (node.reads ?? []).map((read) => element(`div.row.${read.role}`, element("span", read.name)));
      const card = element(`div.card.${node.kind}`, { "data-key": node.key, style: placed(node), ...FOCUSABLE },
        cardHead(node.label, node.caption, node.size), lines);
      card.classList.toggle("idle", node.wanted === false);
      this.nodes.set(node.key, Object.assign(node, { card, lines, lane: group, needs: [], users: [] }));
      return card;
    });
    const wires = group.links.map((link) => {
      const [from, to] = [link.from, link.to].map((key) => this.nodes.get(key));
      from.users.push(to);
      to.needs.push(from);
      // A link with no path is a short cut past others, and shows only while it is lit.
      const y = state.sizes.head / 2, d = link.path ?? curve({ x: from.x + from.width, y: from.y + y }, { x: to.x, y: to.y + y });
      this.links.push({ from, to, wire: element(link.path ? "path" : "path.shortcut", { d }) });
      return this.links.at(-1).wire;
    });
    const counts = [group.kind, group.geometries && counted(group.geometries, "geometry", "geometries"), group.size];
    return element("div.lane", { style: placed({ ...group.box, y: group.box.y + LANE_TITLE }) },
      element("h2", group.label, element("small", counts.filter(Boolean).join(" · "))), element("svg", wires), cards);
  }

  takeFrames(frames, chosen) {
    this.frames = frames;
    if (this.following) this.frame = frames.findLast((frame) => frame.steps.length) ?? frames.at(-1);
    this.frame = frames.find((frame) => frame.number === (chosen ?? this.frame?.number)) ?? this.frame;
    this.light();
    this.shown();
    const { object } = this;
    if (object) this.answered(object).then(() => this.object === object && (this.light(), this.details.refresh()), () => {});
    else this.details.refresh();
  }

  choose(frame) {
    Object.assign(this, { frame: frame ?? this.frame, following: false });
    this.select(this.selected);
  }

  select(key, object) {
    Object.assign(this, { selected: key, object });
    this.light();
    this.details.show();
  }

  reveal(key) {
    if (!this.nodes.has(key)) return;
    const { card, lane } = this.nodes.get(key);
    byId("search").value = "";
    this.select(key);
    this.showLanes([lane], card);
    card.focus({ preventScroll: true });
  }

  /** Give an object its answers, which a saved page holds and a live one asks for. */
  async answered(object) {
    object.answers = state.live ? (await call("object", { id: object.id })).answers : state.answers[state.answer_of[object.index]];
  }

  /** Go to the last frame that touched one object, and light only its own work. */
  async revealObject(object) {
    try {
      await this.answered(object);
    } catch (error) {
      return toast(error.message);
    }
    byId("search").value = "";
    this.frame = this.frames.find((frame) => frame.number === object.answers?.[0]?.frame) ?? this.frame;
    this.select(undefined, object);
    if (object.lane) this.showLanes([object.lane]);
    this.details.panel.focus();
  }

  /** The first view is of the groups that the chosen frame touched. */
  shown() {
    if (this.fitted || !this.frames.length || !this.board.frame.clientWidth) return;
    const streams = this.groups.filter((group) => group.number);
    const lit = streams.filter((group) => group.nodes.some((node) => node.card.classList.contains("dirty")));
    this.fitted = true;
    this.showLanes(lit.length ? lit : streams.length ? streams : this.groups);
  }

  /** If they are too large to read at once, what shows is `card`, or the first that is lit. */
  showLanes(groups, card = groups[0].nodes[0]?.card.parentNode.querySelector(".card.dirty")) {
    this.board.fit(groups.map((group) => group.box), READABLE_ZOOM);
    if (card) this.board.bringIn(card);
  }

  fit() {
    this.board.fit(this.groups.map((group) => group.box));
  }

  key(event) {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key], along = { ArrowUp: "previous", ArrowDown: "next" }[event.key];
    if (step) this.choose(this.frames[this.frames.indexOf(this.frame) + step]);
    else if (along && event.target.matches(".entry")) event.target[`${along}ElementSibling`]?.focus();
    else if (event.key === "/") byId("search").focus();
    else if (event.key === "Escape") this.select(undefined);
    else return false;
    return true;
  }

  /** The node, and all that is reached from it along `needs` or `users`. */
  reached(node, direction) {
    const found = new Set([node]);
    for (const each of found) each[direction].forEach((next) => found.add(next));
    return found;
  }

  wanted() {
    return byId("search").value.trim().toLowerCase();
  }

  matches() {
    const wanted = this.wanted(), has = (text) => text.toLowerCase().includes(wanted);
    if (!wanted) return [];
    const objects = this.objects.filter(({ name, id }) => has(name) || wanted === `#${id}`);
    const nodes = [...this.nodes.values()].filter((node) => node.kind !== "objects" && (node.stands_for ?? [node.label]).some(has));
    const found = [...objects.map((object) => ({ object, name: object.name })), ...nodes.map((node) => ({ node, name: node.label }))];
    return found.sort((a, b) => a.name.length - b.name.length);
  }

  light() {
    const { frame, object } = this, own = object?.answers?.filter((answer) => answer.frame === frame?.number);
    const steps = new Map((own?.flatMap((answer) => answer.steps) ?? frame?.steps ?? []).map((step) => [step.node, step]));
    const dirty = new Set([...steps.keys(), ...(frame?.reached ?? [])]);
    const isDirty = (node) => (node.stands_for ?? [node.key]).some((key) => dirty.has(key));
    const selected = this.nodes.get(this.selected);
    const found = new Set(this.matches().map(({ node, object }) => node ?? this.nodes.get(`${object.lane?.number}/objects`)));
    const related = new Set(selected ? ["needs", "users"].flatMap((way) => [...this.reached(selected, way)]) : []);
    this.board.world.classList.toggle("focused", Boolean(selected || this.wanted()));
    for (const node of this.nodes.values()) {
      const classes = { dirty: isDirty(node), selected: node === selected, related: related.has(node), found: found.has(node) };
      for (const [name, on] of Object.entries(classes)) node.card.classList.toggle(name, on);
      const step = steps.get(node.key), caption = node.card.querySelector("small");
      caption.textContent = caption.title = step?.kind === "change" ? step.what
        : step?.amount ?? (classes.dirty ? frame.captions[node.key] ?? "changed" : node.caption);
      node.lines.forEach((line, index) => line.classList.toggle("dirty", dirty.has(node.reads[index].stream)));
    }
    for (const { from, to, wire } of this.links) {
      wire.classList.toggle("dirty", isDirty(from) && (isDirty(to) || ["item", "shader"].includes(to.kind)));
      wire.classList.toggle("own", from === selected || to === selected);
      wire.classList.toggle("related", related.has(from) && related.has(to));
    }
    byId("follow").classList.toggle("on", this.following);
    drawTimeline(this.frames, frame, (chosen) => this.choose(chosen));
  }
}
