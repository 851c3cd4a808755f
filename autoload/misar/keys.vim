" What the keys of Misar's own buffers do. The tables say which keys those are.
let s:cpoptions = &cpoptions
set cpoptions&vim

let s:commands = {
      \ 'stop': 'MisarStop',
      \ 'type': 'Misar',
      \ 'hide': 'MisarToggle',
      \ 'toggle_fold': 'silent! normal! za',
      \ 'activate': 'call misar#transcript#report("activate")',
      \ 'yank': 'call misar#transcript#report("yank")',
      \ 'next_message': 'call search(g:misar#tables#patterns.message, "W")',
      \ 'previous_message': 'call search(g:misar#tables#patterns.message, "bW")',
      \ 'help': 'call misar#popup#help()',
      \ 'close_popup': 'call misar#popup#close()',
      \ 'close_comparison': 'call misar#review#close_pair()',
      \ }

let s:recall = '<Cmd>call misar#input#recall(v:%s)<CR>'
" Each gives the keys to type.
let s:expressions = {
      \ 'submit': 'b:misar_submit',
      \ 'pick_or_submit': 'misar#menu#enter(b:misar_submit)',
      \ 'new_line': '"\r"',
      \ 'next_item': "pumvisible() ? '<C-n>' : '<Tab>'",
      \ 'previous_item': "pumvisible() ? '<C-p>' : '<S-Tab>'",
      \ 'older': printf("pumvisible() ? '<C-p>' : line('.') == 1 ? '%s' : '<Up>'", printf(s:recall, 'true')),
      \ 'newer': printf("pumvisible() ? '<C-n>' : line('.') == line('$') ? '%s' : '<Down>'", printf(s:recall, 'false')),
      \ }

" Gives the current buffer a table of keys for Normal mode.
function! misar#keys#map(keys) abort
  for l:key in a:keys
    execute 'nnoremap <buffer> <nowait>' l:key.keys '<Cmd>' . s:commands[l:key.action] . '<CR>'
  endfor
endfunction

" Makes the current buffer take a prompt. Enter types `submit`.
function! misar#keys#take_prompts(submit, own_keys) abort
  call misar#menu#furnish()
  let b:misar_submit = a:submit
  for l:key in g:misar#tables#keys.prompt + a:own_keys
    execute l:key.mode . 'noremap <buffer> <expr>' l:key.keys s:expressions[l:key.action]
  endfor
  setlocal textwidth=0 filetype=misar-input
endfunction

" Removes the default maps, and no map of the user's.
function! misar#keys#remove_defaults() abort
  for l:lens in g:misar#tables#lenses
    for [l:mode, l:plug] in [['x', '<Plug>(Misar'], ['n', '<Plug>(MisarLens']]
      if maparg(l:lens.keys, l:mode) ==# l:plug . l:lens.name . ')'
        execute 'silent!' l:mode . 'unmap' l:lens.keys
      endif
    endfor
  endfor
endfunction

let &cpoptions = s:cpoptions
