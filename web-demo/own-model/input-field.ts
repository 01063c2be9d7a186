import { pictureShape, pixelsToTensor, type PixelOptions, type Port, type Tensor } from 'lanewise';

import { parseNpy } from '../../js/workbench/files/npy.js';
import { fitTensor } from '../../js/workbench/inputs/fit-tensor.js';
import { randomInput } from '../../js/workbench/inputs/random-input.js';
import { element, onFiles } from '../dom.js';
import { decodePicture } from '../pictures.js';

const DEFAULT_SIDE = 640;

/** The controls that say what one input is fed: a picture, a .npy file or noise. */
export class InputField {
  readonly row: HTMLElement;
  private file?: File;
  private readonly dims?: HTMLInputElement;

  constructor(readonly port: Port) {
    const picker = element('input', { type: 'file', accept: 'image/*,.npy' });
    const chosen = element('span');
    const reset = element('button', {}, 'Use random data');
    const choose = (file?: File): void => {
      this.file = file;
      chosen.textContent = `${port.name}: ${file?.name ?? 'random data'}`;
      reset.hidden = !file;
    };
    this.row = element(
      'div',
      { className: 'controls' },
      element('label', { className: 'button' }, 'Picture or .npy', picker),
      chosen,
      reset,
    );
    if (port.dims.some((size) => typeof size === 'string')) {
      this.dims = element('input', { value: randomInput(port).dims.join(', '), size: 14 });
      this.row.append(element('label', {}, 'Dims ', this.dims));
    }
    onFiles(picker, this.row, ([file]) => choose(file));
    reset.addEventListener('click', () => choose());
    choose();
  }

  async read(options: PixelOptions): Promise<Tensor> {
    const { file } = this;
    if (file?.name.toLowerCase().endsWith('.npy'))
      return fitTensor(parseNpy(new Uint8Array(await file.arrayBuffer())), this.port);
    const input = { ...this.port, dims: this.dims?.value.match(/\d+/g)?.map(Number) ?? this.port.dims };
    if (!file) return randomInput(input);
    const { width = DEFAULT_SIDE, height = DEFAULT_SIDE } = pictureShape(input) ?? {};
    // Down to twice the size, from where bilinear sampling still sees every pixel.
    return pixelsToTensor(await decodePicture(file, 2 * Math.max(width, height)), { ...options, input });
  }
}
