// Small parts that several views share.

import {byId, fill, h} from './dom.js';

/** @typedef {import('./dom.js').Child} Child */
/** @typedef {'' | 'accent' | 'good' | 'warn' | 'bad'} Tone */

/**
 * @param {string} text
 * @param {Tone} tone
 */
export function badge(text, tone = '') {
  return h('span', `badge ${tone}`, text);
}

/**
 * @param {Tone} tone
 * @param {Child[]} children
 */
export function notice(tone, ...children) {
  return h('div', {class: `notice ${tone}`, role: tone === 'bad' && 'alert'}, ...children);
}

/**
 * Stands in for content that does not exist yet, and says how to get some.
 * @param {string} title
 * @param {Child[]} advice
 */
export function empty(title, ...advice) {
  return h('div', 'empty', h('h2', {}, title), ...advice);
}

/**
 * @param {string} title
 * @param {Child} aside Beside the title.
 * @param {Child[]} body
 */
export function panel(title, aside, ...body) {
  return h('section', 'panel', h('header', 'row', h('h2', {}, title), aside), ...body);
}

/**
 * @param {string} label
 * @param {HTMLElement} control
 */
export function field(label, control, classes = '') {
  return h('label', `field ${classes}`, h('span', {}, label), control);
}

/**
 * @param {string} name
 * @param {[value: string, label: string][]} choices
 * @param {string} chosen
 * @param {EventListener} onchange
 */
export function select(name, choices, chosen, onchange) {
  return h('select', {id: name, name, onchange}, choices.map(
    ([value, label]) => h('option', {value, selected: value === chosen}, label)));
}

/**
 * @param {[term: string, ...details: Child[]][]} entries
 * @param {string} classes
 */
export function definitions(entries, classes) {
  return h('dl', classes, entries.map(([term, ...details]) =>
    h('div', {}, h('dt', {}, term), details.map((detail) => h('dd', {}, detail)))));
}

/**
 * @param {string[]} headings One that starts with # heads a column of numbers.
 * @param {Child[][]} rows
 */
export function table(headings, rows) {
  const align = headings.map((heading) => heading.startsWith('#') ? 'number' : '');
  return h('div', 'scroll', h('table', {},
    h('thead', {}, h('tr', {}, headings.map(
      (heading, i) => h('th', {class: align[i], scope: 'col'}, heading.replace('#', ''))))),
    h('tbody', {}, rows.map(
      (cells) => h('tr', {}, cells.map((cell, i) => h('td', align[i], cell)))))));
}

/** @param {unknown} error */
export function messageOf(error) {
  const message = error instanceof Error ? error.message : String(error);
  // The server's messages start in lower case. A field's name keeps it.
  return message.replace(/^[a-z](?=[a-z]+ )/, (letter) => letter.toUpperCase());
}

/**
 * A spinner that gives way to the content, or to the reason why there is none.
 * @param {Promise<Child>} content
 */
export function loading(content, text = 'Loading…') {
  const slot = h('div', {'class': 'stack', 'aria-busy': 'true'}, h('p', 'waiting', text));
  content.catch((error) => notice('bad', messageOf(error))).then((child) => {
    fill(slot, child);
    slot.removeAttribute('aria-busy');
  });
  return slot;
}

/**
 * Announces an outcome. A failure stays until it is dismissed or replaced.
 * @param {string} text
 * @param {'good' | 'bad'} tone
 */
export function toast(text, tone) {
  const message = notice(tone, h('span', {}, text),
    h('button', {class: 'quiet', onclick: () => message.remove()}, 'Dismiss'));
  fill(byId('toasts'), message);
  if (tone === 'good') setTimeout(() => message.remove(), 5000);
}

/**
 * A button that is disabled while its action runs, and reports a failure.
 * @param {import('./dom.js').Attributes} attributes
 * @param {() => Promise<unknown>} action
 * @param {Child[]} label
 */
export function actionButton(attributes, action, ...label) {
  const button = h('button', {type: 'button', ...attributes}, ...label);
  button.addEventListener('click', async (event) => {
    event.preventDefault();
    // Unlike `disabled`, this keeps the keyboard's focus.
    if (button.ariaDisabled === 'true') return;
    button.ariaDisabled = 'true';
    await action().catch((error) => toast(messageOf(error), 'bad'));
    button.ariaDisabled = 'false';
  });
  return button;
}

/**
 * Shows a modal form.
 * @param {string} title
 * @param {string} verb On the button that accepts.
 * @param {Child[]} body
 * @returns {Promise<boolean>} Whether the user accepted.
 */
export function ask(title, verb, ...body) {
  /** @type {HTMLDialogElement} */
  const dialog = h('dialog', {'aria-label': title}, h('form', {class: 'stack', method: 'dialog'},
    h('h2', {}, title), ...body,
    h('div', 'row end',
      h('button', {type: 'button', onclick: () => dialog.close()}, 'Cancel'),
      h('button', {class: 'primary', value: 'accept'}, verb))));
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => dialog.addEventListener('close', () => {
    dialog.remove();
    resolve(dialog.returnValue === 'accept');
  }));
}
