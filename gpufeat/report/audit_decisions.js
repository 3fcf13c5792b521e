// A person's decisions: those that the audit was given, and the marks made on this page since.

// `a` and `b` are the page's names for the images, however the file spelled them. A path names one
// file, where an id would name all its copies.
const nameOf = (row) => pathOf(row) || data.id[row];
const isOfPair = (decision) => decision === "same" || decision === "different";
const keyOf = ({ decision, a, b }) => JSON.stringify([decision, a, isOfPair(decision) ? b : ""]);
const written = ({ decision, image, value }) => JSON.stringify([decision, image, value]);
const mark = (decision, row, value) => ({ decision, image: nameOf(row), value, a: nameOf(row), b: value });
const given = new Map(data.decisions.made.map((one) => [keyOf(one), one]));
const storage = `gpufeat decisions ${location.pathname} ${data.root}`;
let decisions;

// The browser keeps only the changes, so that a new audit can bring new decisions of its own.
function loadMarks() {
  decisions = new Map(given);
  try {
    for (const [key, one] of JSON.parse(localStorage.getItem(storage)) ?? []) one ? decisions.set(key, one) : decisions.delete(key);
  } catch {
    document.getElementById("unkept").hidden = false;
  }
}

function storeMarks() {
  const changes = [...new Set([...given.keys(), ...decisions.keys()])]
    .filter((key) => given.get(key)?.value !== decisions.get(key)?.value).map((key) => [key, decisions.get(key) ?? null]);
  try {
    changes.length ? localStorage.setItem(storage, JSON.stringify(changes)) : localStorage.removeItem(storage);
  } catch {
    document.getElementById("unkept").hidden = false;
  }
}

// One for each row of the file. A row that names an id stands for every copy of its image.
const decisionRows = () => [...new Map([...decisions.values()].map((one) => [written(one), one])).values()];
const decided = (decision, row, b) => decisions.get(keyOf({ decision, a: nameOf(row), b }));

function showMarks() {
  document.getElementById("decided").textContent = count(decisionRows().length);
  for (const control of document.querySelectorAll(".marking")) control.showMark();
}

function decide(removed, added) {
  const gone = new Set(removed.filter(Boolean).map(written));
  for (const [key, one] of decisions) if (gone.has(written(one))) decisions.delete(key);
  for (const one of added) decisions.set(keyOf(one), one);
  storeMarks();
  showMarks();
}

// `showMark` brings the control up to date, now and after every change.
function marking(control, showMark) {
  control.classList.add("marking");
  Object.assign(control, { showMark }).showMark();
  return control;
}

function tick(name, text, title, isSet, set) {
  const box = element("input", { type: "checkbox", className: name, ariaLabel: `${text}: ${title}`, onchange: () => set(box.checked) });
  return element("label", {}, marking(box, () => { box.checked = isSet(); }), ` ${text}`);
}

const dropReason = (row) =>
  [facet("leak", row), ...Object.keys(flagsOf.get(row) ?? {})].filter(Boolean).join(", ");
const setDropped = (rows, on) => (on
  ? decide([], rows.filter((row) => !decided("drop", row)).map((row) => mark("drop", row, dropReason(row))))
  : decide(rows.map((row) => decided("drop", row)), []));

const dropAll = (rows, id = "drop-all") => rows.length > 0 && Object.assign(
  tick("drop-all", `Drop ${rows.length > 1 ? `all ${count(rows.length)} images` : "this image"}`, "the whole list",
    () => rows.every((row) => decided("drop", row)), (on) => setDropped(rows, on)), { id });

function classChoice(row) {
  const select = element("select", { className: "class", ariaLabel: `The class of ${data.id[row]}` });
  const copies = (lesions[data.repeat[row]] ?? [row]).filter((other) => other === row || (data.id[other] === data.id[row] && data.photograph[other] === data.photograph[row]));
  const current = () => copies.map((one) => decided("class", one)).filter(Boolean);
  select.onchange = () => decide(current(), select.value ? [mark("class", row, select.value)] : []);
  return marking(select, () => {
    const value = current()[0]?.value ?? "", values = new Set([...data.decisions.classes, "unknown", value].filter(Boolean));
    select.replaceChildren(new Option("Set class", ""), ...[...values].map((text) => new Option(text, text)));
    select.value = value;
    select.classList.toggle("set", Boolean(value));
  });
}

const marksOf = (row) => element("div", { className: "marks" },
  tick("drop", "Drop", data.id[row], () => Boolean(decided("drop", row)), (on) => setDropped([row], on)),
  data.decisions.classes.length > 0 && classChoice(row));

// The ticked photographs of a lesion differ from the others. Copies of a file cannot be parted.
function differentLesion(row, text) {
  const rows = lesions[data.repeat[row]], standing = (one) => rows.find((other) => data.photograph[other] === data.photograph[one]);
  const all = () => rows.filter((one) => standing(one) === one);
  const marksFrom = (one) => rows.map((other) => decided("different", one, nameOf(other))).filter(Boolean);
  const isSet = (one) => marksFrom(standing(one)).length > 0;
  return tick("different", text, data.id[row], () => isSet(row), (on) => {
    const ticked = all().filter((one) => (one === standing(row) ? on : isSet(one)));
    const rest = ticked.length < all().length ? all().filter((one) => !ticked.includes(one)) : ticked;
    decide(rows.flatMap(marksFrom), ticked.flatMap((one) =>
      rest.filter((other) => other !== one).map((other) => mark("different", one, nameOf(other)))));
  });
}

// The apostrophe keeps a spreadsheet from running a name as a formula, and --decisions reads past it.
function saveDecisions() {
  const cell = (text) => `"${text.replace(/^(?=['\s]*[=+\-@])/, "'").replaceAll('"', '""')}"`;
  const lines = decisionRows().map(({ decision, image, value }) => `${decision},${cell(image)},${cell(value)}\n`);
  const href = URL.createObjectURL(new Blob(["\ufeffdecision,image,value\n", ...lines], { type: "text/csv" }));
  element("a", { href, download: data.decisions.file }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

document.getElementById("save").onclick = saveDecisions;
addEventListener("storage", () => { loadMarks(); showMarks(); }); // the page is open in another tab too
loadMarks();
storeMarks();
showMarks();
