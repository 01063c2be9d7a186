import { pictureShape, type Port } from 'lanewise';

import { parseNpy } from '../../js/workbench/files/npy.js';
import { formatDims } from '../../js/workbench/format.js';
import { fitTensor, fitText, parseNumbers, takesText } from '../../js/workbench/inputs/fit-tensor.js';
import { guessDims, hasOpenSize } from '../../js/workbench/inputs/sizes.js';
import { soundAxis } from '../../js/workbench/inputs/sound.js';
import type { Source } from '../../js/workbench/job.js';
import { decodePicture, paint } from '../media/pictures.js';
import { decodeSound, drawSound } from '../media/sounds.js';
import { element } from '../page/dom.js';
import { kindOf, onChosen, onDropped } from '../page/files.js';
import { readFile } from '../page/problems.js';

/** Where a model takes any size, a larger picture is shrunk to this. */
const LONGEST_SIDE = 800;

/** The controls that say what one input is given: a file, typed numbers, or else noise. */
export class InputField {
  readonly box: HTMLElement;
  file?: File;
  private readonly caption = element('small');
  private readonly preview = element('div', { className: 'preview' });
  private readonly removeButton = element('button', { type: 'button', className: 'small' }, 'Remove');
  private readonly typed = element('input', { name: 'value' });
  private readonly typedRow = element('label', { className: 'setting' });
  private readonly size = element('input', { name: 'size', placeholder: 'automatic' });

  /** `fallback` says in words what the input gets otherwise. `onFile` is told of a file that is chosen or removed here. */
  constructor(
    readonly port: Port,
    private fallback: string,
    onFile: (file?: File) => void,
  ) {
    const picker = element('input', { type: 'file', ariaLabel: `A file for ${port.name}` });
    const actions = element(
      'span',
      { className: 'actions' },
      this.removeButton,
      element('label', { className: 'button small' }, 'Choose', picker),
    );
    this.typedRow.append(takesText(port) ? 'Or type a text' : 'Or type numbers', this.typed);
    this.box = element(
      'div',
      { className: 'input' },
      element('div', { className: 'setting' }, element('span', {}, element('b', {}, port.name), this.caption), actions),
      this.preview,
      this.typedRow,
      element('label', { className: 'setting', hidden: !hasOpenSize(port) }, 'Size', this.size),
    );
    onChosen(picker, ([file]) => onFile(file));
    this.removeButton.addEventListener('click', () => onFile());
    this.typed.addEventListener('input', () => this.describe());
    onDropped(this.box, ([file]) => onFile(file));
    this.choose();
  }

  get takesPicture(): boolean {
    return !takesText(this.port) && pictureShape(this.port) !== undefined;
  }

  get takesSound(): boolean {
    return soundAxis(this.port) !== undefined;
  }

  get isGiven(): boolean {
    return Boolean(this.file ?? this.typed.value.trim());
  }

  choose(file?: File): void {
    this.file = file;
    this.preview.replaceChildren();
    this.describe();
  }

  setFallback(fallback: string): void {
    this.fallback = fallback;
    this.describe();
  }

  /** Shows a size that was found to work, without making it the visitor's choice for other files. */
  suggestSize(dims?: readonly number[]): void {
    this.size.placeholder = dims?.join(', ') ?? 'automatic';
  }

  /** The dims that were typed: all of them, or only the open ones. */
  readSize(): number[] | undefined {
    const { dims, name } = this.port;
    const sizes = parseNumbers(this.size.value.replace(/[x×]/g, ' '));
    if (!this.size.value.trim()) return undefined;
    const open = dims.flatMap((size, axis) => (typeof size === 'string' && axis > 0 ? [axis] : []));
    if (sizes?.every((size) => Number.isInteger(size) && size >= 0)) {
      if (sizes.length === dims.length || dims.includes('...')) return sizes;
      if (sizes.length === open.length)
        return guessDims(this.port).map((size, axis) => sizes[open.indexOf(axis)] ?? size);
    }
    throw new Error(
      `The size of "${name}" should be whole numbers that fit ${formatDims(dims)}, such as ${guessDims(this.port).join(', ')}.`,
    );
  }

  /** Also shows it. Undefined if nothing was given. */
  async read(rate: number): Promise<Source | undefined> {
    const { file, port } = this;
    const show = (...parts: Element[]): void => void (this.file === file && this.preview.replaceChildren(...parts));
    if (!file && takesText(port))
      return this.isGiven ? { kind: 'tensor', tensor: fitText(this.typed.value, port) } : undefined;
    if (!file) {
      const numbers = parseNumbers(this.typed.value);
      if (this.isGiven && !numbers) throw new Error(`"${port.name}" takes numbers, with commas between them.`);
      return numbers && { kind: 'numbers', numbers };
    }
    const kind = kindOf(file);
    if (kind === 'array')
      return { kind: 'tensor', tensor: await readFile(file, (bytes) => fitTensor(parseNpy(bytes), port)) };
    if ((kind === 'wav' || kind === 'sound') && this.takesSound) {
      const sound = await decodeSound(file, rate);
      show(...drawSound(sound));
      return { kind: 'sound', sound };
    }
    if ((kind ?? 'picture') !== 'picture' || !this.takesPicture) {
      throw new Error(`${file.name} does not suit "${port.name}", which takes ${this.wishes()}.`);
    }
    const picture = await decodePicture(file, LONGEST_SIDE);
    show(Object.assign(paint(picture.pixels), { role: 'img', ariaLabel: file.name }));
    return { kind: 'picture', picture };
  }

  private wishes(): string {
    if (takesText(this.port)) return 'a text or a table';
    return `${this.takesPicture ? 'a picture' : this.takesSound ? 'a sound, a table' : 'numbers, a table'} or a .npy file`;
  }

  private describe(): void {
    const fallback = this.isGiven
      ? 'What you typed'
      : this.fallback || `Random data, until you give it ${this.wishes()}`;
    this.caption.textContent = this.file?.name ?? fallback;
    this.removeButton.hidden = !this.file;
    this.typedRow.hidden = Boolean(this.file) || (this.takesPicture && this.port.dims.length === 4);
  }
}
