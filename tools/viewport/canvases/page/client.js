// Shows a viewport's pictures, and sends it input in the form of rendercanvas's events.

const [picture, status, message, reconnect] = ["picture", "status", "message", "reconnect"].map((id) =>
  document.getElementById(id),
);
const screen = picture.getContext("bitmaprenderer");
const BUTTONS = [1, 3, 2]; // the DOM's left, middle and right
const PIXELS_A_NOTCH = 100;
const ZOOM_A_NOTCH = 1.15; // as in pointer.py, so that the picture follows a pinch

let socket = null;
let size = null;
let boundKeys = [];

function send(type, fields = {}) {
  if (socket?.readyState === WebSocket.OPEN) socket.send(JSON.stringify({ type, ...fields }));
}

function say(text, canReconnect = false) {
  message.textContent = text;
  status.hidden = !text;
  reconnect.hidden = !canReconnect;
}

// The connection

function connect() {
  let showing = Promise.resolve();
  socket = new WebSocket(location.href.replace(/^http/, "ws").replace(/[?#].*/, ""));
  socket.onopen = () => size && send("resize", size);
  socket.onclose = () => (showing = showing.then(() => say("Disconnected.", true)));
  socket.onmessage = ({ data }) => {
    if (data instanceof Blob) showing = showing.then(() => show(data));
    else obey(JSON.parse(data));
  };
}

async function show(encoded) {
  const bitmap = await createImageBitmap(encoded, { colorSpaceConversion: "none" });
  [picture.width, picture.height] = [bitmap.width, bitmap.height];
  screen.transferFromImageBitmap(bitmap);
  say("");
  requestAnimationFrame(() => send("shown"));
}

function obey({ title, keys, link }) {
  if (title !== undefined) document.title = title;
  if (keys !== undefined) boundKeys = keys;
  if (link !== undefined) window.open(link, "_blank", "noopener");
}

reconnect.onclick = async () => {
  const answer = await fetch(location.href).catch(() => null);
  if (answer?.ok) {
    say("Loading…");
    connect();
  } else {
    const cause = answer ? "This address belongs to an earlier run." : "Nothing answers at this address.";
    say(`${cause} Each run has its own: open the new address that deltaview printed.`, true);
  }
};

new ResizeObserver(([entry]) => {
  const ratio = devicePixelRatio;
  const exact = entry.devicePixelContentBoxSize?.[0]; // Safari has none
  const pwidth = exact?.inlineSize ?? Math.round(entry.contentRect.width * ratio);
  const pheight = exact?.blockSize ?? Math.round(entry.contentRect.height * ratio);
  if (pwidth && pheight) send("resize", (size = { pwidth, pheight, ratio }));
}).observe(picture);

connect();

// The mouse, and one finger

function modifiersOf(event) {
  return ["Alt", "Control", "Meta", "Shift"].filter((name) => event.getModifierState(name));
}

function point(type, event, fields = {}) {
  const buttons = [1, 2, 3].filter((button) => event.buttons & (1 << (button - 1)));
  const button = BUTTONS[event.button] ?? 0;
  send(type, { x: event.clientX, y: event.clientY, button, buttons, modifiers: modifiersOf(event), ...fields });
}

picture.onpointerdown = (event) => {
  picture.setPointerCapture(event.pointerId);
  if (!pinches(event)) point("pointer_down", event);
};
picture.onpointermove = (event) => void (pinches(event) || point("pointer_move", event));
picture.onpointerup = picture.onpointercancel = (event) => void (pinches(event) || point("pointer_up", event));
picture.onpointerleave = () => send("pointer_leave");
picture.ondblclick = (event) => point("double_click", event);
picture.oncontextmenu = (event) => event.preventDefault();
picture.addEventListener(
  "wheel",
  (event) => {
    event.preventDefault();
    point("wheel", event, { dx: 0, dy: event.deltaY * [1, 32, 600][event.deltaMode] });
  },
  { passive: false },
);

// Two fingers pan as the right button does, and zoom as the wheel does.

const fingers = new Map();
let pinch = null;
let pinched = false; // until all fingers have lifted

function pinches(event) {
  if (event.pointerType !== "touch") return false;
  const lifted = event.type === "pointerup" || event.type === "pointercancel";
  if (lifted) fingers.delete(event.pointerId);
  else fingers.set(event.pointerId, [event.clientX, event.clientY]);

  if (fingers.size === 2) {
    const [[x0, y0], [x1, y1]] = fingers.values();
    const at = { x: (x0 + x1) / 2, y: (y0 + y1) / 2, button: 2, buttons: [2], modifiers: [] };
    const spread = Math.max(Math.hypot(x1 - x0, y1 - y0), 1);
    send(pinch ? "pointer_move" : "pointer_down", at);
    if (pinch) {
      send("wheel", { ...at, dx: 0, dy: (PIXELS_A_NOTCH * Math.log(pinch.spread / spread)) / Math.log(ZOOM_A_NOTCH) });
    }
    [pinch, pinched] = [{ at, spread }, true];
  } else if (pinch) {
    send("pointer_up", { ...pinch.at, buttons: [] });
    pinch = null;
  }
  const taken = pinched;
  pinched &&= fingers.size > 0;
  return taken;
}

// Keys. The browser keeps its function keys, and every shortcut that the viewport has not bound.

window.onkeydown = (event) => {
  if (event.target === reconnect || !reconnect.hidden) return;
  const control = event.ctrlKey || event.metaKey;
  const name = event.key === " " ? "space" : event.key.toLowerCase();
  const chord = `${control ? "ctrl+" : ""}${event.altKey ? "alt+" : ""}${event.shiftKey ? "shift+" : ""}${name}`;
  const isPlain = !control && !event.altKey && !/^F\d+$/.test(event.key);
  if (isPlain || chord === "ctrl+a" || boundKeys.includes(chord)) event.preventDefault();
  // A paste comes as text. The key itself would paste Dear ImGui's own clipboard as well.
  if (!event.repeat && (chord !== "ctrl+v" || boundKeys.includes(chord))) {
    send("key_down", { key: event.key, modifiers: modifiersOf(event) });
  }
  if ([...event.key].length === 1 && (!control || event.altKey)) send("char", { data: event.key }); // AltGr is both
};
window.onkeyup = (event) => send("key_up", { key: event.key, modifiers: modifiersOf(event) });
window.onpaste = (event) => send("char", { data: event.clipboardData.getData("text") });
window.onblur = () => send("focus_out");
