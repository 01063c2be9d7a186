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

export interface Bar {
  label: string;
  detail?: string;
  /** From 0 to 1. */
  share: number;
  value: string;
  strong?: boolean;
}

export function drawBars(target: HTMLElement, bars: readonly Bar[]): HTMLElement {
  target.replaceChildren();
  for (const { label, detail, share, value, strong } of bars) {
    const fill = element('div', { className: 'fill' });
    fill.style.width = `${100 * Math.min(Math.max(share, 0), 1)}%`;
    target.append(
      element(
        'div',
        { className: strong ? 'bar strong' : 'bar' },
        element('span', { className: 'label' }, label, ...(detail ? [' ', element('small', {}, detail)] : [])),
        element('div', { className: 'track' }, fill),
        element('span', { className: 'value' }, value),
      ),
    );
  }
  return target;
}

export function barChart(title: string, bars: readonly Bar[]): HTMLElement[] {
  return [element('h3', {}, title), drawBars(element('div', { className: 'bars' }), bars)];
}

/** A panel's line of news, which also shows the errors of its work. */
export class Status {
  private readonly line: HTMLElement;
  private queue = Promise.resolve();

  constructor(id: string) {
    this.line = byId(id);
  }

  show(text: string, failed = false): void {
    if (this.line.textContent !== text) this.line.textContent = text;
    this.line.classList.toggle('failed', failed);
  }

  /** Starts `work` once the panel's earlier work has ended. */
  run(work: () => Promise<void>): void {
    this.queue = this.queue.then(work).catch((error: unknown) => {
      this.show(error instanceof Error ? error.message : String(error), true);
    });
  }
}

/** Calls `take` with the files that are chosen in `picker` or dropped on `zone`. */
export function onFiles(picker: HTMLInputElement, zone: HTMLElement, take: (files: File[]) => void): void {
  const offer = (files: FileList | null | undefined): void => {
    if (files?.length) take(Array.from(files));
  };
  picker.addEventListener('change', () => {
    offer(picker.files);
    picker.value = '';
  });
  for (const type of ['dragover', 'dragleave', 'drop'] as const) {
    zone.addEventListener(type, (event) => {
      event.preventDefault();
      zone.classList.toggle('dragging', type === 'dragover');
      if (type === 'drop') offer(event.dataTransfer?.files);
    });
  }
}
