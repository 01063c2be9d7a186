import { cpuInfo, listBackends, type BackendOptionInfo, type LoadOptions } from 'lanewise';

import { byId, element } from './dom.js';

const DEFAULT_THREADS = 4;

const form = byId<HTMLFormElement>('settings');
let read = (): LoadOptions => ({});

export const currentOptions = (): LoadOptions => read();

export function onSettingsChange(listener: () => void): void {
  form.addEventListener('change', listener);
}

function addField<Control extends HTMLElement>(label: string, control: Control, help?: string): Control {
  form.append(element('label', { className: 'field' }, label, control, ...(help ? [element('small', {}, help)] : [])));
  return control;
}

function choose(name: string, choices: readonly string[], initial: string): HTMLSelectElement {
  return element('select', { name }, ...choices.map((choice) => new Option(choice, choice, false, choice === initial)));
}

/** Adds the control for a declared option, and returns its reader. */
function addOption({
  name,
  type,
  choices,
  default: initial,
  meaning,
}: BackendOptionInfo): () => boolean | number | string {
  if (type === 'bool') {
    const box = addField(name, element('input', { name, type: 'checkbox', checked: initial === true }), meaning);
    return () => box.checked;
  }
  const value = String(initial);
  const free = element('input', { name, value, type: type === 'string' ? 'text' : 'number' });
  const control = addField(name, choices.length > 0 ? choose(name, choices, value) : free, meaning);
  return () => (type === 'string' ? control.value : Number(control.value));
}

export async function setUpSettings(): Promise<void> {
  const [cpu, backends] = await Promise.all([cpuInfo(), listBackends()]);
  const facts = {
    Kernels: cpu.model,
    'Relaxed SIMD': cpu.relaxedSimd ? 'yes' : 'no',
    'Int8 dot product': cpu.dotProduct,
    'Vector registers': String(cpu.vectorRegisters),
    Cores: String(cpu.cores),
  };
  byId('device').append(
    ...Object.entries(facts).flatMap(([name, value]) => [element('dt', {}, name), element('dd', {}, value)]),
  );

  const counts = Array.from({ length: cpu.threads }, (_, index) => String(index + 1));
  const threads = addField(
    'Threads',
    choose('threads', counts, String(Math.min(cpu.threads, DEFAULT_THREADS))),
    cpu.threadsReason,
  );
  const policy = addField('Memory policy', choose('memoryPolicy', ['normal', 'minimize'], 'normal'));
  const ids = backends.map(({ id }) => id);
  const first = addField('Backend', choose('backend', ids, ids[0]));
  const readers = backends.map(
    ({ id, options }) => [id, options.map((option) => [option.name, addOption(option)] as const)] as const,
  );
  form.addEventListener('submit', (event) => event.preventDefault());

  read = () => ({
    threads: Number(threads.value),
    memoryPolicy: policy.value as LoadOptions['memoryPolicy'],
    backends: ids.slice(ids.indexOf(first.value)),
    backendOptions: Object.fromEntries(
      readers.map(([id, options]) => [id, Object.fromEntries(options.map(([name, value]) => [name, value()]))]),
    ),
  });
}
