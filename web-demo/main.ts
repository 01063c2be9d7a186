import { setUpCamera, showPicture } from './camera/panel.js';
import { readDigit, setUpDigit } from './digit.js';
import { setUpOwnModel, takeFiles } from './own-model/panel.js';
import { byId } from './page/dom.js';
import { kindOf, onDroppedAnywhere } from './page/files.js';
import { explain } from './page/problems.js';
import { setUpSettings } from './page/settings.js';
import { currentTab, selectTab, setUpTabs, type TabName } from './page/tabs.js';
import { searchFile, setUpSearch } from './search.js';
import { setUpSpeech, transcribeFile } from './speech/panel.js';

/** The open tab takes dropped files if it can, and otherwise the one that is made for them. */
function tabFor(files: File[]): TabName {
  const [tab, kind] = [currentTab(), kindOf(files[0])];
  const areAlike = files.every((file) => kindOf(file) === kind);
  if (!areAlike || tab === 'model') return 'model';
  if (kind === 'picture') return tab === 'digit' ? tab : 'camera';
  if (kind === 'wav' || kind === 'sound') return 'speech';
  return tab === 'search' && files[0].name.endsWith('.txt') ? tab : 'model';
}

setUpTabs();
setUpCamera();
setUpDigit();
setUpSpeech();
setUpSearch();
setUpOwnModel();
onDroppedAnywhere((files) => {
  const tab = tabFor(files);
  selectTab(tab);
  if (tab === 'model') takeFiles(files);
  else ({ camera: showPicture, digit: readDigit, speech: transcribeFile, search: searchFile })[tab](files[0]);
});
setUpSettings().catch((error: unknown) => {
  byId('device').textContent = explain(error).text;
});
