// One image: its picture, its tile and its details. Users' text only ever becomes a text node.

const data = JSON.parse(document.getElementById("data").textContent);
const { facets, measures, flags, states } = data;
const allRows = data.id.map((_, row) => row);
const count = (number) => number.toLocaleString("en");
const facet = (name, row) => facets[name]?.values[facets[name].codes[row]] ?? "";
const varies = (name) => facets[name]?.values.length > 1;
const pathOf = (row) => facet("folder", row) + data.file[row];

const flagsOf = new Map();
for (const [name, { rows, details }] of Object.entries(flags)) {
  rows.forEach((row, at) => flagsOf.set(row, { ...flagsOf.get(row), [name]: details[at] }));
}
const lesions = data.similarity.map(() => []);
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
    box.append(gone ? "the file has moved or changed" : flagsOf.get(row)?.failed ? "failed" : "no picture was made");
    return box;
  }
  loadPictures(Math.floor(number / perFile)).then((pictures) => {
    if (!pictures.length) return box.append(`the folder ${folder} is not beside this page`);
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
  [states.MASK_GONE]: "its mask is not at hand",
  [states.OTHER_OUTLINE]: "maybe not the measured outline",
})[data.shown[row]];

// `lines` are further facts. `flag` is spelled out, and the image's other flags are named.
function tile(row, rows, lines = [], flag = null) {
  const line = (text, tag = "span") => text && element(tag, { className: "line", title: text }, text);
  const label = [...new Set([facet("class", row), facet("diagnosis", row)])].filter(Boolean);
  const raised = Object.entries(flagsOf.get(row) ?? {})
    .map(([name, detail]) => (name === flag ? detail : name.replace("_", " ")));
  return element("figure", {
    className: "tile",
    tabIndex: 0,
    onclick: () => showDetail(row, rows),
    onkeydown(event) {
      if (event.key !== "Enter") return;
      event.preventDefault(); // or the key would go on to press Close
      showDetail(row, rows);
    },
  }, frame(row), element("figcaption", {},
    line(data.id[row], "b"), line(label.join(" · ")), lines.map((text) => line(text)),
    raised.length && element("span", { className: "flagged" }, raised.join(" · ")),
    outlineNote(row) && element("i", {}, outlineNote(row))));
}

// A browser opens these, but not DICOM, TIFF or a member of a ZIP.
function fileLink(path) {
  if (!/\.(jpe?g|png|bmp|webp|avif)$/i.test(path) || /\.zip[\\/]/i.test(path)) return path;
  const parts = path.replaceAll("\\", "/").replace(/^\/+/, "").split("/").map(encodeURIComponent);
  return element("a", { href: `file:///${parts.join("/").replace(/^(\w)%3A/, "$1:")}`, target: "_blank" }, path);
}

const dialog = document.getElementById("detail");
dialog.onclick = (event) => { if (event.target === dialog) dialog.close(); };

function showDetail(row, rows) {
  const at = rows.indexOf(row), repeat = data.repeat[row];
  const step = (by) => { if (at + by in rows) showDetail(rows[at + by], rows); };
  const facts = [
    ["File", pathOf(row) && fileLink(pathOf(row))],
    ["Size", data.width[row] && `${data.width[row]} × ${data.height[row]}`],
    ...Object.keys(facets).filter((name) => name !== "folder" && (name !== "source" || facet(name, row) !== facet("table", row))).map((name) => [facets[name].title, facet(name, row)]),
    ["Same lesion", repeat >= 0 && element("a", { href: `#gallery?lesion=${repeat + 1}` }, `${count(lesions[repeat].length)} images`)],
    ...Object.values(measures).map(({ title, values }) => [title, values[row]?.toFixed(3)]),
    ...Object.entries(flagsOf.get(row) ?? {}).map(([name, detail]) => [flags[name].title, element("span", { className: "flagged" }, detail)]),
    ["Outline", outlineNote(row)],
  ];
  dialog.onkeydown = (event) => step({ ArrowLeft: -1, ArrowRight: 1 }[event.key]);
  dialog.replaceChildren(
    element("div", { className: "pager" }, element("h3", {}, data.id[row]),
      element("button", { onclick: () => step(-1), disabled: !at, ariaLabel: "Previous" }, "←"),
      element("button", { onclick: () => step(1), disabled: at + 1 === rows.length, ariaLabel: "Next" }, "→"),
      element("button", { onclick: () => dialog.close() }, "Close")),
    element("div", { className: "grid wide" }, frame(row), element("table", {},
      facts.filter(([, value]) => value).map(([title, value]) => element("tr", {}, element("th", {}, title), element("td", {}, value))))));
  if (!dialog.open) dialog.showModal();
  dialog.querySelector("button:last-child").focus();
}
