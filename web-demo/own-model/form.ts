// The controls of a loaded model, and the job that they describe.
import type { PixelOptions, Session } from 'lanewise';

import { parseCsv } from '../../js/workbench/files/csv.js';
import { labelsOfModel, parseLabels, type Labels } from '../../js/workbench/files/labels.js';
import { parseNpz } from '../../js/workbench/files/npz.js';
import { decodeText } from '../../js/workbench/files/text.js';
import { plural } from '../../js/workbench/format.js';
import { matchArrays } from '../../js/workbench/inputs/fit-tensor.js';
import { IMAGENET } from '../../js/workbench/inputs/picture.js';
import { DEFAULT_RATE, isRateInput, rateOfModel } from '../../js/workbench/inputs/sound.js';
import { parseTable } from '../../js/workbench/inputs/table.js';
import { impliedSource, type Job, type Source } from '../../js/workbench/job.js';
import { byId } from '../page/dom.js';
import { kindOf } from '../page/files.js';
import { readFile } from '../page/problems.js';
import { InputField } from './input-field.js';

const NORMALIZATIONS: Record<string, [name: string, options: PixelOptions]> = {
  unit: ['0 to 1', { mean: 0, scale: 1 / 255 }],
  signed: ['-1 to 1', { mean: 127.5, scale: 1 / 127.5 }],
  imagenet: ['As for ImageNet', IMAGENET],
  raw: ['0 to 255', { mean: 0, scale: 1 }],
};
/** A table of no more columns than this, given to a model of pictures or sounds, names its classes. */
const WIDEST_CLASS_MAP = 4;

const value = (id: string): string => byId<HTMLInputElement>(id).value;

export class ModelForm {
  readonly fields: InputField[];
  labels: Labels;
  /** Whether the visitor chose them. */
  hasOwnLabels = false;

  /** `onFile` is told of a file that is chosen for one input, or removed from it. */
  constructor(
    private readonly model: Session,
    onFile: (field: InputField, file?: File) => void,
  ) {
    this.fields = model.inputs.map((port) => {
      const field: InputField = new InputField(port, '', (file) => onFile(field, file));
      return field;
    });
    this.labels = labelsOfModel(model);
    const picture = this.fields.find(({ takesPicture }) => takesPicture)?.port;
    const own = picture?.normalization ? "The model's own" : !picture?.type.startsWith('float') && 'Plain bytes';
    const choices = Object.entries(NORMALIZATIONS).map(([key, [name]]) => new Option(name, key));
    // An integer input that does not say what its numbers stand for can only take the bytes.
    const offered = picture?.type.startsWith('float') || picture?.quantization ? choices : [];
    byId('normalization').replaceChildren(...(own ? [new Option(own, '')] : []), ...offered);
    byId<HTMLInputElement>('rate').value = String(rateOfModel(model) ?? DEFAULT_RATE);
    byId<HTMLInputElement>('columns').value = '';
    byId<HTMLInputElement>('order').value = 'rgb';
    byId('labels-name').textContent =
      this.labels.length > 0 ? `${plural(this.labels.length, 'label')}, from the model` : 'No labels';
    byId('model-inputs').replaceChildren(...this.fields.map(({ box }) => box));
    for (const id of ['threshold-setting', 'rate-setting']) byId(id).hidden = true;
    this.refresh();
  }

  get rate(): number {
    return Number(value('rate'));
  }

  /** The inputs that would be given noise. */
  get missing(): InputField[] {
    return this.fields.filter((field) => !field.isGiven && !impliedSource(field.port, this.model, this.rate));
  }

  /** Shows only the controls that matter to what was given. */
  refresh(): void {
    const kinds = this.fields.map(({ file }) => file && (kindOf(file) ?? 'picture'));
    for (const id of ['pixels-setting', 'order-setting']) byId(id).hidden = !kinds.includes('picture');
    byId('columns-setting').hidden = !kinds.includes('table') || this.fields.length > 1;
    if (kinds.includes('wav') || kinds.includes('sound')) byId('rate-setting').hidden = false;
    for (const field of this.fields) {
      const implied = impliedSource(field.port, this.model, this.rate);
      if (implied)
        field.setFallback(
          implied.kind === 'zeros' ? "Zeros, and then the model's own state" : `The sound's rate, ${this.rate}`,
        );
    }
  }

  async takeLabels(file: File): Promise<void> {
    this.labels = await readFile(file, (bytes) => parseLabels(decodeText(bytes), file.name));
    this.hasOwnLabels = true;
    byId('labels-name').textContent = `${plural(this.labels.length, 'label')}, from ${file.name}`;
  }

  /** Gives each file to the inputs that it suits, or takes it for labels. Returns those of no use. */
  async take(files: readonly File[]): Promise<File[]> {
    const [unused, labels]: File[][] = [[], []];
    let free = this.fields;
    for (const file of files.toSorted((a, b) => a.name.localeCompare(b.name, 'en', { numeric: true }))) {
      if (await this.holdsLabels(file)) {
        labels.push(file);
        continue;
      }
      const takers = await this.findTakers(file, free);
      for (const field of takers) field.choose(file);
      free = free.filter((field) => !takers.includes(field));
      if (takers.length === 0) unused.push(file);
    }
    if (labels.length > 0) await this.takeLabels(labels[0]);
    return [...unused, ...labels.slice(1)];
  }

  /** Reads and shows the inputs. */
  async readJob(session: Session, note: Job['note']): Promise<Job> {
    const sources = new Map<string, Source>();
    const typedRate = await this.fields.find(({ port }) => isRateInput(port))?.read(this.rate);
    const rate = typedRate?.kind === 'numbers' && typedRate.numbers[0] >= 1000 ? typedRate.numbers[0] : this.rate;
    for (const field of this.fields) {
      const { port, file } = field;
      if (file && !sources.has(port.name))
        for (const [name, source] of await this.readShared(file, note)) sources.set(name, source);
      if (sources.has(port.name)) continue;
      sources.set(port.name, (await field.read(rate)) ?? impliedSource(port, session, rate) ?? { kind: 'noise' });
    }
    const sizes = this.fields.map((field) => [field.port.name, field.readSize()] as const);
    const pixels = { ...NORMALIZATIONS[value('normalization')]?.[1], order: value('order') as 'rgb' | 'bgr' };
    return {
      session,
      sources,
      sizes: new Map(sizes.flatMap(([name, dims]) => (dims ? [[name, dims]] : []))),
      pixels,
      note,
    };
  }

  private async holdsLabels(file: File): Promise<boolean> {
    if (kindOf(file) !== 'table') return kindOf(file) === 'text';
    const takesMedia = this.fields.some((field) => field.takesPicture || field.takesSound);
    const isNarrow = (bytes: Uint8Array): boolean =>
      parseCsv(decodeText(bytes)).every(({ cells }) => cells.length <= WIDEST_CLASS_MAP);
    return takesMedia ? readFile(file, isNarrow) : /^(labels?|class(es|_?map|_?names))\./i.test(file.name);
  }

  private async findTakers(file: File, free: InputField[]): Promise<InputField[]> {
    const kind = kindOf(file);
    if (kind === 'table') return free;
    if (kind === 'archive') {
      const matched = await readFile(file, (bytes) =>
        matchArrays(
          parseNpz(bytes),
          free.map(({ port }) => port),
        ),
      );
      return free.filter(({ port }) => matched.has(port));
    }
    const suited = free.filter((field) =>
      kind === 'picture'
        ? field.takesPicture
        : kind === 'wav' || kind === 'sound'
          ? field.takesSound
          : kind === 'array',
    );
    const named = suited.find(({ port }) => file.name.startsWith(`${port.name}.`));
    const taker = named ?? suited.find((field) => this.missing.includes(field)) ?? suited.at(0);
    return taker ? [taker] : [];
  }

  /** A table or an archive feeds all the inputs that have it. */
  private async readShared(file: File, note: Job['note']): Promise<[string, Source][]> {
    const ports = this.fields.filter((field) => field.file === file).map(({ port }) => port);
    if (kindOf(file) === 'archive') {
      const matched = await readFile(file, (bytes) => matchArrays(parseNpz(bytes), ports));
      return [...matched].map(([{ name }, tensor]) => [name, { kind: 'tensor', tensor }]);
    }
    if (kindOf(file) !== 'table') return [];
    const picked = value('columns').match(/[^,\s]([^,]*[^,\s])?/g) ?? undefined;
    const table = await readFile(file, (bytes) =>
      parseTable(decodeText(bytes), ports, { picked, picker: '"Columns"', note }),
    );
    return ports.map(({ name }) => [name, { kind: 'table', table }]);
  }
}
