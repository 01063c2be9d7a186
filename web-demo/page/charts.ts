import { element } from './dom.js';

export interface Bar {
  label: string;
  detail?: string;
  /** From 0 to 1. */
  share: number;
  value: string;
  strong?: boolean;
  colour?: string;
}

export function drawBars(
  bars: readonly Bar[],
  target: HTMLElement = element('div', { className: 'bars' }),
): HTMLElement {
  target.replaceChildren();
  for (const { label, detail, share, value, strong, colour = '' } of bars) {
    const fill = element('div', { className: 'fill' });
    Object.assign(fill.style, { width: `${100 * Math.min(Math.max(share, 0), 1)}%`, background: colour });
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

/** Upright strokes side by side, each between two heights from 0 to 1. */
export function drawStrokes(
  className: string,
  label: string,
  strokes: readonly (readonly [number, number])[],
): Element {
  const svg = (tag: string, attributes: Record<string, string>): Element => {
    const made = document.createElementNS('http://www.w3.org/2000/svg', tag);
    for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
    return made;
  };
  const d = strokes.map(([low, high], at) => `M${at} ${1 - (low || 0)}h.7V${0.99 - (high || 0)}h-.7z`).join('');
  const frame = { viewBox: `0 0 ${strokes.length} 1`, preserveAspectRatio: 'none' };
  const chart = svg('svg', { ...frame, class: className, role: 'img', 'aria-label': label });
  chart.append(svg('path', { d }));
  return chart;
}

/** Splits values into at most `count` even runs. */
export function runsOf<Values extends Float32Array | Float64Array>(values: Values, count: number): Values[] {
  const length = Math.min(count, values.length);
  const edge = (at: number): number => Math.floor((at * values.length) / length);
  return Array.from({ length }, (_, at) => values.subarray(edge(at), edge(at + 1)) as Values);
}
