// Turns samples into Whisper's input, which would hold up the page for a second.
import { logMel } from '../../examples/log-mel.js';

addEventListener('message', ({ data }: MessageEvent<Float32Array>) => postMessage(logMel(data)));
