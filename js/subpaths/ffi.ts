// lanewise/ffi
export { getFunction, listFunctions, type PackedFunction, type PackedObject, registerFunction } from '../index.js';
