import { mkdir, writeFile } from 'node:fs/promises';
import { join, parse } from 'node:path';

import { Tensor, type Pixels, type TensorType } from 'lanewise';
import type { Sharp } from 'sharp';

import { formatCsv } from '../workbench/files/csv.js';
import { formatNpy } from '../workbench/files/npy.js';
import { formatWav } from '../workbench/files/wav.js';
import type { FirstRun } from '../workbench/first-run.js';
import type { Table } from '../workbench/inputs/table.js';
import { drawOverlay } from '../workbench/results/overlay.js';
import { joinSounds, tabulate } from '../workbench/results/series-table.js';
import type { OutputSummary } from '../workbench/results/summary.js';
import type { Part } from '../workbench/series.js';

/** Contents by the ends of their names. Outputs are numbered, because a tensor's name must not choose where a file goes. */
export type Contents = [ending: string, content: Uint8Array | string][];

async function open({ data, width, height }: Pixels): Promise<Sharp> {
  const { default: sharp } = await import('sharp');
  return sharp(data, { raw: { width, height, channels: (data.length / width / height) as 1 | 2 | 3 | 4 } });
}

const toPng = async (pixels: Pixels): Promise<Buffer> => (await open(pixels)).png().toBuffer();
const toUrl = async (pixels: Pixels): Promise<string> =>
  `data:image/png;base64,${(await toPng(pixels)).toString('base64')}`;

async function drawPng(summary: OutputSummary, view: FirstRun['view']): Promise<Buffer | undefined> {
  if ('raster' in summary && (summary.kind === 'picture' || !view)) return toPng(summary.raster);
  const overlay = view && (await drawOverlay(summary, view.scene, toUrl));
  if (!overlay) return undefined;
  const { width, height } = view.picture;
  const picture = await open(await view.picture.resize({ width, height }, 'stretch'));
  return picture
    .composite([{ input: Buffer.from(overlay), unlimited: true }])
    .removeAlpha()
    .png()
    .toBuffer();
}

/** Texts, which a .npy file holds only at a fixed width, go into JSON. */
function asArray(position: string, tensor: Tensor<TensorType>): Contents[number] {
  if (tensor.type === 'string') return [`output_${position}.json`, `${JSON.stringify(tensor.data)}\n`];
  return [`output_${position}.npy`, formatNpy(tensor as Tensor)];
}

/** The arrays first, in the model's order, and then what can be seen or heard. */
export async function contentsOfRun(view: FirstRun['view'], outputs: OutputSummary[], rate: number): Promise<Contents> {
  const contents = outputs.map(({ position, tensor }) => asArray(position, tensor));
  for (const summary of outputs) {
    const [stem, png] = [`output_${summary.position}`, await drawPng(summary, view)];
    if (png) contents.push([`${stem}.png`, png]);
    if (summary.kind === 'sound')
      contents.push([`${stem}.wav`, formatWav({ samples: Float32Array.from(summary.numbers), rate })]);
  }
  return contents;
}

/** Along their first axis where that is a batch of one, and otherwise along a new one. Undefined if their dims differ. */
function stack(tensors: (Tensor<TensorType> | undefined)[]): Tensor<TensorType> | undefined {
  const [first] = tensors;
  if (!first || tensors.some((tensor) => tensor?.dims.join() !== first.dims.join())) return undefined;
  const { type, data, dims } = first;
  const all = new (data.constructor as ArrayConstructor)(data.length * tensors.length);
  tensors.forEach((tensor, row) => tensor?.data.forEach((element, at) => (all[row * data.length + at] = element)));
  return new Tensor(type, all, [tensors.length, ...dims.slice(dims[0] === 1 ? 1 : 0)]);
}

export function contentsOfSeries(parts: Part[], table?: Table): Contents {
  const contents: Contents = [];
  parts[0].outputs.forEach(({ position }, at) => {
    const [stacked, sound] = [
      stack(parts.map(({ outputs }) => outputs.at(at)?.tensor)),
      !table && joinSounds(parts, at),
    ];
    if (stacked) contents.push(asArray(position, stacked));
    if (sound) contents.push([`output_${position}.wav`, formatWav(sound)]);
  });
  return [...contents, ['results.csv', formatCsv(tabulate(parts, table))]];
}

/** Writes each input's files under its name, and numbers the names that come twice. */
export class OutputFolder {
  private readonly taken = new Set<string>();

  constructor(private readonly path: string) {}

  async write(input: string, contents: Contents): Promise<string[]> {
    const base = parse(input).name || 'run';
    let stem = base;
    for (let copy = 2; this.taken.has(stem.toLowerCase()); copy++) stem = `${base}-${copy}`;
    this.taken.add(stem.toLowerCase());
    await mkdir(this.path, { recursive: true });
    const files = contents.map(([ending]) => join(this.path, `${stem}.${ending}`));
    await Promise.all(files.map((file, at) => writeFile(file, contents[at][1])));
    return files;
  }
}
