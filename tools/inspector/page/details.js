// The side panel of the dependency graph. Python worked out every answer; this only lays them out.

const MOST_LISTED = 40, MOST_METERS = 12;
const KINDS = {
  source: "Source stream", derived: "Derived stream", item: "Render item", shader: "Shader",
  textures: "Textures", objects: "Objects and their transforms", edit: "Where edits enter", data: "Kind of data",
};

class Details {
  panel = byId("details");

  /** `view` is the `Dependencies` whose state it shows. */
  constructor(view) {
    this.view = view;
    this.panel.onpointerenter = () => (this.pointedAt = true);
    this.panel.onpointerleave = () => {
      this.pointedAt = false;
      if (this.behind) this.refresh();
    };
  }

  /** For news from the program. Under the pointer it waits, so that what is about to be clicked stays put. */
  refresh() {
    this.behind = true;
    if (this.pointedAt) return;
    const controls = () => [...this.panel.querySelectorAll("button, summary")];
    const focused = controls().indexOf(document.activeElement);
    this.show();
    controls()[focused]?.focus({ preventScroll: true });
  }

  show() {
    const { view } = this, node = view.nodes.get(view.selected);
    this.behind = false;
    fill(this.panel, view.object ? this.aboutObject(view.object) : node ? this.aboutNode(node)
      : view.wanted() ? this.aboutMatches() : this.aboutFrame(view.frame));
  }

  entryOf(node, remark = node.size ?? node.caption, name = node.label) {
    return entry(node.kind, name, remark, () => this.view.reveal(node.key));
  }

  chain(steps, name) {
    return chainList(steps, (key) => this.view.reveal(key), name);
  }

  aboutMatches() {
    const found = this.view.matches();
    return [
      element("h2", counted(found.length, "match", "matches")),
      found.slice(0, MOST_LISTED).map(({ node, object, name }) => (node
        ? this.entryOf(node, `${node.kind} · ${node.lane.label}`)
        : entry("objects", name, `#${object.id}`, () => this.view.revealObject(object)))),
    ];
  }

  aboutFrame(frame) {
    const { view } = this, streams = view.groups.filter((group) => group.number);
    const times = Object.entries(frame?.gpu_times ?? {}).map(([name, amount]) =>
      ({ name, amount, text: duration(amount), tone: frame.update_stages.includes(name) ? "updating" : "derived" }));
    const reached = [...view.nodes.values()].filter((node) => node.stands_for?.some((name) => frame?.reached.includes(name)));
    const memory = [...view.nodes.values()].filter((node) => node.bytes).map((node) => ({
      name: node.label, remark: streams.length > 1 && node.lane.label, amount: node.bytes, text: node.size,
      tone: node.kind, onclick: () => view.reveal(node.key),
    }));
    return [
      frame && [
        element("h2", `Frame ${frame.number}`),
        element("p.quiet", frame.work),
        section("From edit to dispatch", this.chain(frame.steps)),
        section("Reached in the whole frame", reached.map((node) => this.entryOf(node, frame.captions[node.key] ?? "",
          node.stands_for.filter((name) => frame.reached.includes(name)).join(", ")))),
        section("The whole frame drew", element("p", frame.drawn)),
        section("GPU time of the whole frame", meters(times)),
      ],
      section("GPU memory", meters(memory),
        memory.length > MOST_METERS && element("p.quiet", `${counted(memory.length - MOST_METERS, "smaller card")} not listed.`),
        view.otherMemory && element("p.quiet", `Parameters, BVHs and room to grow take ${view.otherMemory} more.`)),
      streams.length > 1 && section("Groups", streams.map((group) =>
        entry("objects", group.label, group.size, () => view.showLanes([group])))),
    ];
  }

  /** What `why()` says of each of its streams. Those of its newest frame are open. */
  aboutObject({ name, id, answers, lane }) {
    const told = ({ stream, frame, work, steps }) => element("details.answer", { open: frame === answers[0].frame },
      element("summary", element("b", stream), ` in frame ${frame}`), element("p.quiet", work), this.chain(steps, name));
    return [
      element("h2", name),
      element("p.quiet", `Object #${id} · ${lane?.kind ?? "nothing is built for it"}`),
      section("Why was it rebuilt?", !answers ? element("p.quiet", "This page does not hold its chains. Save one with this object alone.")
        : answers.length ? answers.map(told) : element("p.quiet", "No recent frame touched it.")),
      lane && section("Its group", entry("objects", lane.label, lane.size, () => this.view.reveal(`${lane.number}/objects`))),
    ];
  }

  aboutNode(node) {
    const heading = [element("h2", node.label), element("p.quiet", `${KINDS[node.kind]} · ${node.lane.kind}`)];
    const entries = (nodes) => nodes.map((each) => this.entryOf(each)), at = (key) => this.view.nodes.get(key);
    if (node.stands_for) {
      const last = this.lastFrame((frame) => node.stands_for.some((name) => frame.reached.includes(name)));
      return [heading, element("p", last ? `Frame ${last.number} changed it.` : "No recent frame up to this one changed it."),
        section("Follows from", entries(node.needs)), section("Leads to", entries(node.users))];
    }
    const items = node.items.map(at);
    const stream = node.domain && [
      `${node.caption}, ${node.domain === "table" ? "as a table" : `one for each ${node.domain}`}: ${node.size}.`,
      node.geometries > 1 && ` ${counted(node.buffers, "buffer")} for ${counted(node.geometries, "geometry", "geometries")}.`,
      !node.wanted && " It is kept for hidden objects, and not updated.",
    ];
    const reads = (readers, role) => [...new Map(readers.flatMap((reader) => reader.reads ?? [])
      .filter((read) => read.role === role).map((read) => [read.name, this.entryOf(at(read.stream), undefined, read.name)])).values()];
    return [
      heading,
      element("p", stream || node.caption, node.hidden && `, of which ${figure(node.hidden)} hidden`),
      node.kind !== "item" && section(node.domain ? "Why was this rebuilt?" : "What changed?", this.why(node)),
      section("Requirements", reads([node], "requirement")),
      section("Needed by passes", reads([node], "pass")),
      section("Needed for drawing", reads([node], "table")),
      node.kind === "objects" && section("Requirements of all their shaders", reads(items, "requirement")),
      node.kind === "derived" && section("Derived from", entries(node.needs)),
      section(node.domain ? "Who needs this buffer?" : "Drawn as", entries(items)),
      node.derives && section("What would replacing it cost?", this.cost(node, node.derives.map(at))),
      node.objects && section("Objects", element("p", node.objects)),
    ];
  }

  /** The chosen frame if it passes `test`, or else the last one before it that does. */
  lastFrame(test) {
    const { frames, frame } = this.view;
    return frame && [...frames, frame].findLast((each) => each.number <= frame.number && test(each));
  }

  why(node) {
    const frame = this.lastFrame((each) => Object.hasOwn(each.why, node.key)), chosen = this.view.frame;
    if (!frame) return element("p.quiet", "No recent frame up to this one touched it.");
    return [
      frame !== chosen && element("p.quiet", `Frame ${chosen.number} left it alone. In frame ${frame.number}:`),
      this.chain(frame.why[node.key]),
    ];
  }

  cost(node, derived) {
    if (!node.wanted) return element("p.quiet", "Nothing, until an object that needs it is shown.");
    return [
      node.buffers > 1 && element("p.quiet", `In all ${figure(node.buffers)} buffers at once:`),
      this.entryOf(node, node.size, `Upload ${node.label}`),
      derived.map((each) => this.entryOf(each, each.caption, `Derive ${each.label}`)),
    ];
  }
}

/** Bars for the largest of `rows`. One with an `onclick` is a button. */
function meters(rows) {
  const largest = rows.toSorted((a, b) => b.amount - a.amount).slice(0, MOST_METERS);
  return largest.map(({ name, remark, amount, text, tone, onclick }) =>
    element(`${onclick ? "button" : "div"}.meter.${tone}`, { onclick, title: remark || name },
      element("span", element("b", name), remark && element("small", ` ${remark}`)),
      element("i", { style: { width: `${(100 * amount) / largest[0].amount}%` } }), element("small", text)));
}
