import { cpuInfo, listBackends, type BackendOptionInfo, type CpuInfo, type LoadOptions } from 'lanewise';

import { plural } from '../../js/workbench/format.js';
import { byId, element } from './dom.js';

const DEFAULT_THREADS = 4;

interface Wording {
  label: string;
  help?: string;
  /** Names for the choices. */
  names?: Partial<Record<string, string>>;
}

/** An option that is not here is shown as its backend declares it. */
const WORDINGS: Partial<Record<string, Wording>> = {
  cpuModel: { label: 'Processor instructions', help: 'Only those that work on this device are offered.' },
  exactRounding: {
    label: 'Round integers exactly',
    help: 'The same bytes as TensorFlow Lite gives, a little more slowly.',
  },
  weights: {
    label: 'Weights',
    help: 'Shrunk weights are often faster, and a little less exact.',
    names: { model: 'As in the file', int8: 'Shrunk to 8 bits' },
  },
  winograd: { label: 'Faster small filters', help: 'Speeds up picture models, and takes more memory.' },
  tile: {
    label: 'Matrix blocks',
    help: 'Automatic tries both, and keeps the faster.',
    names: { narrow: 'Narrow', wide: 'Wide' },
  },
};
const DOT_PRODUCTS: Partial<Record<string, string>> = { signed: 'sdot', unsigned: 'udot' };

const form = byId<HTMLFormElement>('settings');
let read = (): LoadOptions => ({});

export const currentOptions = (): LoadOptions => read();

export function onSettingsChange(listener: () => void): void {
  form.addEventListener('change', listener);
}

function addField<Control extends HTMLElement>(
  parent: HTMLElement,
  { label, help }: Wording,
  control: Control,
): Control {
  parent.append(
    element('label', { className: 'setting' }, label, control, ...(help ? [element('small', {}, help)] : [])),
  );
  return control;
}

function choose(
  name: string,
  choices: readonly (readonly [value: string, text: string])[],
  initial = choices[0][0],
): HTMLSelectElement {
  return element(
    'select',
    { name },
    ...choices.map(([value, text]) => new Option(text, value, false, value === initial)),
  );
}

/** The name of a CPU model such as "relaxed-udot"; undefined if it would be refused here, or suits other registers. */
function nameCpuModel(model: string, cpu: CpuInfo): string | undefined {
  const [family, ...features] = model.split('-');
  const isWide = features.includes('r32');
  const dot = features.find((feature) => feature !== 'r32');
  const works = family === 'simd' || (cpu.relaxedSimd && (!dot || dot === DOT_PRODUCTS[cpu.dotProduct]));
  if (!works || isWide !== (cpu.vectorRegisters === 32)) return undefined;
  return family === 'simd' ? 'Basic' : dot ? 'Newer, with 8-bit' : 'Newer';
}

/** Adds the control for a declared option, and returns its reader. */
function addOption(parent: HTMLElement, option: BackendOptionInfo, cpu: CpuInfo): () => boolean | number | string {
  const { name, type, default: initial } = option;
  const spelt = name
    .replace(/[A-Z]/g, (capital) => ` ${capital.toLowerCase()}`)
    .replace(/^./, (first) => first.toUpperCase());
  const wording = WORDINGS[name] ?? { label: spelt, help: option.meaning };
  if (type === 'bool') {
    const box = addField(parent, wording, element('input', { name, type: 'checkbox', checked: initial === true }));
    return () => box.checked;
  }
  const choices = option.choices.flatMap((choice) => {
    const text =
      choice === 'auto'
        ? 'Automatic'
        : name === 'cpuModel'
          ? nameCpuModel(choice, cpu)
          : (wording.names?.[choice] ?? choice);
    return text ? [[choice, text] as const] : [];
  });
  const value = String(initial);
  const free = element('input', { name, value, type: type === 'string' ? 'text' : 'number' });
  const control = addField(parent, wording, choices.length > 0 ? choose(name, choices, value) : free);
  return () => (type === 'string' ? control.value : Number(control.value));
}

export async function setUpSettings(): Promise<void> {
  const [cpu, backends] = await Promise.all([cpuInfo(), listBackends()]);
  const instructions = cpu.relaxedSimd
    ? 'newer vector instructions (relaxed SIMD)'
    : 'basic vector instructions (SIMD)';
  byId('device').textContent =
    `This device has ${plural(cpu.cores, 'core')}, and this browser has the ${instructions}.`;

  const counts = Array.from({ length: cpu.threads }, (_, index) => [String(index + 1), String(index + 1)] as const);
  const help = cpu.threadsReason && 'This page was served in a way that allows only one.';
  const usual = String(Math.min(cpu.threads, DEFAULT_THREADS));
  const threads = addField(form, { label: 'Cores to use', help }, choose('threads', counts, usual));
  const policies = [
    ['normal', 'Favour speed'],
    ['minimize', 'Use the least'],
  ] as const;
  const policy = addField(form, { label: 'Memory' }, choose('memoryPolicy', policies));
  const ids = backends.map(({ id }) => id);
  const engines = ids.map((id) => [id, id === 'reference' ? 'Plain and slow' : 'Fast'] as const);
  const first = addField(
    form,
    { label: 'Engine', help: 'The plain one is there to check the fast one.' },
    choose('backend', engines),
  );

  const more = form.appendChild(element('details', {}, element('summary', {}, 'More settings')));
  const readers = backends.map(
    ({ id, options }) => [id, options.map((option) => [option.name, addOption(more, option, cpu)] as const)] as const,
  );
  form.addEventListener('submit', (event) => event.preventDefault());

  read = () => ({
    // Left to itself, the library takes fewer threads where more cannot be had.
    threads: threads.value === usual ? undefined : Number(threads.value),
    memoryPolicy: policy.value as LoadOptions['memoryPolicy'],
    backends: ids.slice(ids.indexOf(first.value)),
    backendOptions: Object.fromEntries(
      readers.map(([id, options]) => [id, Object.fromEntries(options.map(([name, value]) => [name, value()]))]),
    ),
  });
}
