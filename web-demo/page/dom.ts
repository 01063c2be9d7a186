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

/** An element has this long to be put on the page. */
const GRACE_MS = 60_000;
const urls = new Map<string, { owner: HTMLElement; made: number }>();

/** A URL that lasts while `owner` is on the page. Those of elements that have left it are freed now. */
export function urlOf(content: Uint8Array | string, type: string, owner: HTMLElement): string {
  for (const [old, entry] of urls) {
    if (entry.owner.isConnected || performance.now() - entry.made < GRACE_MS) continue;
    URL.revokeObjectURL(old);
    urls.delete(old);
  }
  const url = URL.createObjectURL(new Blob([content as BlobPart], { type }));
  urls.set(url, { owner, made: performance.now() });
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
