// onnxruntime-common's other exported types, so that code written for it compiles.
import type { FileSource } from '../sources/resolve.js';
import type { FromImageOptions, ToImageOptions } from '../tensor-images.js';
import type { Tensor, TensorConstructor } from './tensor.js';

export type { ImageFormat, ImageTensorLayout } from '../tensor-images.js';

export type NonTensorType = never;
export type OnnxValue = Tensor;
export type OnnxValueDataLocation = Tensor.DataLocation;

export type FileUrlOrPath = string;
export type FileBlob = Blob;
export type FileData = Uint8Array | ArrayBufferLike;
export type FileType = FileSource;
export interface ExternalDataFileDescription {
  path: string;
  data: FileType;
}
export type ExternalDataFileType = ExternalDataFileDescription | FileUrlOrPath;
export interface OnnxModelOptions {
  externalData?: readonly ExternalDataFileType[];
}

export type TensorFactory = Omit<TensorConstructor, 'prototype'>;
export type ConversionUtils = Pick<Tensor, 'toDataURL' | 'toImageData'>;
export type TensorFromImageDataOptions = FromImageOptions;
export type TensorFromImageElementOptions = FromImageOptions;
export type TensorFromImageBitmapOptions = FromImageOptions;
export type TensorFromUrlOptions = FromImageOptions;
export type TensorToDataUrlOptions = ToImageOptions;
export type TensorToImageDataOptions = ToImageOptions;
export type OptionsFormat = Pick<ToImageOptions, 'format'>;
export type OptionsTensorFormat = Pick<FromImageOptions, 'tensorFormat'>;
export type OptionsTensorDataType = Pick<FromImageOptions, 'dataType'>;
export type OptionsTensorLayout = Pick<FromImageOptions, 'tensorLayout'>;
export type OptionsDimensions = Pick<FromImageOptions, 'width' | 'height'>;
export type OptionResizedDimensions = Pick<FromImageOptions, 'resizedWidth' | 'resizedHeight'>;
export type OptionsNormalizationParameters = Pick<FromImageOptions, 'norm'>;
