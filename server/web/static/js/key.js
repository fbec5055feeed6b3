// The API key. It is kept for this tab only, and sent to this server only.

import {h} from './dom.js';
import {ask, field, notice} from './widgets.js';

const STORAGE_NAME = 'nearbound.key';

/** @type {Promise<boolean> | undefined} */
let openPrompt;

export function currentKey() {
  return sessionStorage.getItem(STORAGE_NAME);
}

/** @param {boolean} refused */
async function showPrompt(refused) {
  const input = h('input', {
    id: 'api-key', type: 'password', required: true, autocomplete: 'off',
    pattern: '\\s*[!-~]+\\s*', title: 'Letters, digits and punctuation, without spaces',
  });
  const accepted = await ask('Enter an API key', 'Continue',
    h('p', 'muted', 'A read key can search. Labelling and training need a write key, and ' +
      'activating a model needs an admin key. The key is forgotten when this tab closes.'),
    refused && notice('bad', 'The server does not know that key.'),
    field('API key', input));
  if (accepted) sessionStorage.setItem(STORAGE_NAME, input.value.trim());
  openPrompt = undefined;
  return accepted;
}

/**
 * Calls that need a key at the same time share one prompt.
 * @param {boolean} refused Whether the server turned the current key down.
 * @returns {Promise<boolean>} Whether the user gave one.
 */
export function askForKey(refused) {
  openPrompt ??= showPrompt(refused);
  return openPrompt;
}
