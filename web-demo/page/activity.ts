import { byId, element } from './dom.js';
import { explain } from './problems.js';

/** One piece of a panel's work. */
export interface Task {
  /** Is aborted when the task ends, for whatever reason. */
  signal: AbortSignal;
  /** Throws if the task was stopped or replaced. With `share`, there is a bar of progress too. */
  show(text: string, share?: number): void;
}

/** A panel's line of news, its Stop button and its errors. It does one task at a time: a new one ends the last. */
export class Activity {
  private readonly line = element('p', { className: 'status', role: 'status' });
  private readonly stopButton = element('button', { type: 'button', className: 'small', hidden: true }, 'Stop');
  private readonly bar = element('progress', { hidden: true, ariaLabel: 'Progress' });
  private readonly detail = element('pre');
  private readonly details = element('details', { hidden: true }, element('summary', {}, 'Details'), this.detail);
  private current?: AbortController;

  /** Without `onStop` there is no Stop button. */
  constructor(
    id: string,
    private readonly onStop?: () => void,
  ) {
    byId(id).append(this.line, this.stopButton, this.bar, this.details);
    this.stopButton.addEventListener('click', () => this.stop('Stopped.'));
  }

  start(work: (task: Task) => Promise<void>): void {
    this.current?.abort();
    const controller = (this.current = new AbortController());
    const { signal } = controller;
    const show = (text: string, share?: number): void => {
      signal.throwIfAborted();
      this.show(text, share);
    };
    this.stopButton.hidden = !this.onStop;
    work({ signal, show })
      .catch((error: unknown) => {
        if (signal.aborted) return;
        const { text, detail = '' } = explain(error);
        this.show(text);
        this.line.classList.add('failed');
        this.detail.textContent = detail;
        Object.assign(this.details, { hidden: !detail, open: false });
      })
      .finally(() => {
        if (this.current === controller) this.end();
      });
  }

  stop(text = ''): void {
    if (!this.current) return;
    this.end();
    this.show(text);
    this.onStop?.();
  }

  private end(): void {
    this.current?.abort();
    this.current = undefined;
    this.stopButton.hidden = this.bar.hidden = true;
  }

  private show(text: string, share?: number): void {
    if (this.line.textContent !== text) this.line.textContent = text;
    this.line.classList.remove('failed');
    this.details.hidden = true;
    Object.assign(this.bar, { hidden: share === undefined, value: share ?? 0 });
  }
}
