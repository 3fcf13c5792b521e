// One image: its picture and its tile. Users' text only ever becomes a text node.

const data = JSON.parse(document.getElementById("data").textContent);
const { facets, measures, flags, states } = data;
const allRows = data.id.map((_, row) => row);
const count = (number) => number.toLocaleString("en");
const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
const facet = (name, row) => facets[name]?.values[facets[name].codes[row]] ?? "";
const varies = (name) => facets[name]?.values.length > 1;
const pathOf = (row) => facet("folder", row) + data.file[row];

const TITLES = {
  new: "Since the old split", class: "Class", diagnosis: "Diagnosis", table: "Table", source: "Source", split: "Split",
  leak: "Leak into the test set", format: "File format", pattern: "Name pattern", folder: "Folder", lesion_id: "Lesion id",
  qc_doubt: "Chance of a wrong outline", sharpness: "Sharpness", oddness: "Oddness", qc_hair: "Share of hair",
  qc_frame: "Share of frame", qc_lesion: "Share of lesion", qc_edge: "Share of outline on the edge",
};
for (const [name, column] of Object.entries({ ...facets, ...measures })) column.title = TITLES[name];

const FLAG_TEXTS = {
  conflicting_labels: ["Conflicting labels", "The labels put these images, or other images of their lesions, in different classes. Dropping one of them does not settle the class of the other."],
  failed: ["Failed", "These files could not be described, and have no values."],
  blank: ["Blank", "These images are almost one colour."],
  blurred: ["Blurred", "These images have less than half of the fine detail that is usual in their table. Very plain skin is flagged too."],
  overexposed: ["Overexposed", "The skin in these images is almost white."],
  refused: ["Refused by models", "A model of ordinary dermoscopy would give these images no score."],
  odd: ["Odd", "The features, size or shape of these images are far from those of the others."],
  no_lesion: ["No lesion found", "No lesion was found in these images, so their lesion features are empty."],
  doubtful_outline: ["Doubtful outline", `The chance that the outline is wrong (qc_doubt) is over ${data.doubtful} in these images.`],
};
const flagsOf = new Map();
for (const [name, { rows, details }] of Object.entries(flags)) {
  [flags[name].title, flags[name].meaning] = FLAG_TEXTS[name];
  rows.forEach((row, at) => flagsOf.set(row, { ...flagsOf.get(row), [name]: details[at] }));
}
const lesions = data.similarity.weakest.map(() => []);
data.repeat.forEach((number, row) => lesions[number]?.push(row));

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.flat().filter(Boolean));
  return made;
}

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

const FILES_KEPT = 300;
const pictureFiles = new Map();
const receivers = new Map();

function receivePictures(number, pictures) {
  receivers.get(number)?.(pictures);
  receivers.delete(number);
}

function loadPictures(number) {
  const pictures = pictureFiles.get(number) ?? new Promise((resolve) => {
    receivers.set(number, resolve);
    const script = element("script", { src: `${data.pictures.folder}/${number}.js` });
    script.onload = script.onerror = () => { script.remove(); receivePictures(number, []); };
    document.head.append(script);
  });
  pictureFiles.delete(number); // the latest used go last
  pictureFiles.set(number, pictures);
  if (pictureFiles.size > FILES_KEPT) pictureFiles.delete(pictureFiles.keys().next().value);
  return pictures;
}

function frame(row) {
  const box = element("div", { className: "frame aside" });
  const number = data.picture[row], { perFile, folder } = data.pictures;
  if (number < 0) {
    const gone = data.shown[row] === states.FILE_GONE;
    box.append(gone ? "The file has moved or changed." : flagsOf.get(row)?.failed ? "The file could not be described." : "No picture was made.");
    return box;
  }
  loadPictures(Math.floor(number / perFile)).then((pictures) => {
    if (!pictures.length) return box.append(`The folder ${folder} is not beside this page.`);
    const [jpeg, d] = pictures[number % perFile], width = data.width[row], height = data.height[row];
    box.append(shape("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": data.id[row] },
      shape("image", { href: `data:image/jpeg;base64,${jpeg}`, width, height, preserveAspectRatio: "none" }),
      shape("path", {
        d,
        transform: `scale(${width / 1000} ${height / 1000})`,
        class: data.shown[row] === states.OTHER_OUTLINE ? "other" : "",
      })));
  });
  return box;
}

const outlineNote = (row) => ({
  [states.MASK_GONE]: "Its mask was not found.",
  [states.OTHER_OUTLINE]: "This may not be the measured outline.",
})[data.shown[row]];

// `lines` are further facts. `flag` is spelled out, and the image's other flags are named.
function tile(row, rows, lines = [], flag = null) {
  const line = (text, tag = "span") => text && element(tag, { className: "line", title: text }, text);
  const label = [...new Set([facet("class", row), facet("diagnosis", row)])].filter(Boolean);
  const raised = Object.entries(flagsOf.get(row) ?? {})
    .map(([name, detail]) => (name === flag ? detail : flags[name].title));
  const split = facet("split", row), part = data.parts[facets.split?.codes[row]];
  const tags = element("span", { className: "tags" },
    split && element("span", { className: `tag part ${part ?? ""}` }, /^\d+$/.test(split) ? `fold ${split}` : split),
    facet("new", row) === "new" && element("span", { className: "tag part new" }, "new"));
  const figure = element("figure", {
    className: "tile",
    id: `tile-${flag ?? ""}-${row}`,
    role: "button",
    tabIndex: 0,
    stepsThrough: rows,
    onclick() { openDetail(row, this); },
    onkeydown(event) {
      if (event.key !== "Enter" && event.key !== " ") return;
      event.preventDefault(); // or the key would go on to press Close
      this.click();
    },
  }, frame(row), tags, element("figcaption", {},
    line(data.id[row], "b"), line(label.join(" · ")), lines.map((text) => line(text)),
    raised.length && element("span", { className: "flagged" }, raised.join(" · ")),
    outlineNote(row) && element("i", {}, outlineNote(row))));
  return element("div", { className: "item" }, figure, marksOf(row));
}

// It stays in the order of the Tab key when it has nothing to do, so that it keeps the focus.
const button = (id, text, act, idle = false) =>
  element("button", { id, type: "button", ariaDisabled: String(idle), onclick: () => idle || act() }, text);
