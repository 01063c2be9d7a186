import { setUpCamera } from './camera/panel.js';
import { setUpDigit } from './digit.js';
import { byId } from './dom.js';
import { setUpOwnModel } from './own-model/panel.js';
import { setUpSearch } from './search.js';
import { setUpSettings } from './settings.js';
import { setUpTabs } from './tabs.js';

setUpTabs();
setUpCamera();
setUpDigit();
setUpSearch();
setUpOwnModel();
setUpSettings().catch((error: unknown) => {
  byId('settings').textContent = String(error);
});
