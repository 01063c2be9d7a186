export { launchChromium } from '../../scripts/chromium.js';
export { projectRoot } from '../../scripts/process.js';
export { importMapPage, libraryEntry, serve, type Server } from '../../scripts/server.js';
export { sharedPath } from '../../scripts/shared.js';
export { openEngine, type Engine, type EngineName } from './engines.js';
export { parseNpy, type TensorParts } from './npy.js';
export {
  describeWhen,
  needsChromium,
  needsNode24,
  needsProgram,
  needsShared,
  needsVnniSwitch,
  needsWebKit,
  type Requirement,
} from './requirements.js';
export { installedPackage } from './tarball.js';
