// DOM and formatting helpers of the console.

// Strings in `children` become text nodes, never markup.
export function createElement(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

// Leaves equal content in place, so that a text selection survives the next poll.
export function replaceIfChanged(parent, children) {
  const replacement = createElement("div", {}, ...children);
  if (replacement.innerHTML !== parent.innerHTML) parent.replaceChildren(...replacement.childNodes);
}

export function formatLabel(code) {
  return code[0].toUpperCase() + code.slice(1).replaceAll("_", " ");
}

export function formatDuration(seconds, digits = 1) {
  if (seconds === null) return "–";
  if (seconds < 60) return `${seconds.toFixed(digits)} s`;
  return `${Math.floor(seconds / 60)} min ${Math.floor(seconds % 60)} s`;
}
