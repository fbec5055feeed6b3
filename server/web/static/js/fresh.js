import {ApiError} from './api.js';
import {fill, h, refill} from './dom.js';
import {messageOf, notice} from './widgets.js';

const INTERVAL_MS = 2000;

/**
 * Calls `update` every few seconds while the tab is visible, one call at a time.
 * @param {() => Promise<void>} update
 * @param {AbortSignal} signal
 * @returns {HTMLElement} Says so while the updates fail.
 */
export function keepFresh(update, signal) {
  const warning = h('div', {class: 'slot', role: 'status'});
  const tick = async () => {
    if (signal.aborted) return;
    try {
      if (!document.hidden) await update();
      fill(warning);
    } catch (error) {
      if (signal.aborted) return;
      refill(warning, notice('warn', h('span', {}, messageOf(error)), 'This page is out of date.'));
      // The user has declined to give a key, and should not be asked every few seconds.
      if (error instanceof ApiError && error.code === 'UNAUTHENTICATED') return;
    }
    setTimeout(tick, INTERVAL_MS);
  };
  setTimeout(tick, INTERVAL_MS);
  return warning;
}
