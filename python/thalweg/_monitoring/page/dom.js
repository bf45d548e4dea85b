// Builds elements. Strings become text nodes, so nothing from a pipeline is ever read as markup.

export function html(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children.filter((child) => child || child === 0));
  return element;
}

export function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

export function titled(element, title) {
  element.title = title;
  return element;
}

// Leaves alone what has not changed, and so keeps the reader's selection and place in it.
export function fill(parent, ...children) {
  const wanted = children.filter(Boolean);
  wanted.forEach((child, index) => {
    const old = parent.children[index];
    if (!old) parent.append(child);
    else if (!old.isEqualNode(child)) old.replaceWith(child);
  });
  while (parent.children.length > wanted.length) parent.lastElementChild.remove();
}
