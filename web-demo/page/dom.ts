// Small page pieces. Text only ever enters the page as text nodes.

export function byId<Element extends HTMLElement = HTMLElement>(id: string): Element {
  return document.getElementById(id) as Element;
}

export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  properties: Partial<HTMLElementTagNameMap[Tag]> = {},
  ...children: (Node | string)[]
): HTMLElementTagNameMap[Tag] {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function onClick(id: string, listener: () => void): void {
  byId(id).addEventListener('click', listener);
}

const urls = new FinalizationRegistry<string>((url) => URL.revokeObjectURL(url));

/** A URL that lasts as long as `owner`. */
export function urlOf(content: Uint8Array | string, type: string, owner: HTMLElement): string {
  const url = URL.createObjectURL(new Blob([content as BlobPart], { type }));
  urls.register(owner, url);
  return url;
}

/** The first row is the header. */
export function drawTable([header, ...rows]: readonly (readonly string[])[]): HTMLElement {
  const line = (tag: 'th' | 'td', cells: readonly string[]): HTMLElement =>
    element('tr', {}, ...cells.map((cell) => element(tag, {}, cell)));
  const table = element(
    'table',
    {},
    element('thead', {}, line('th', header)),
    element('tbody', {}, ...rows.map((row) => line('td', row))),
  );
  return element('div', { className: 'scroll', tabIndex: 0 }, table);
}
