" The public functions, and the bodies of the commands.

function! s:shim(name, ...) abort
  if has('nvim-0.10')
    return luaeval('require("misar.frontend")[_A[1]](unpack(_A[2]))', [a:name, a:000])
  endif
  echohl ErrorMsg | echomsg 'Misar needs Neovim 0.10 or later.' | echohl None
endfunction

function! misar#open() abort
  call s:shim('open', '', {})
endfunction

function! misar#toggle() abort
  call s:shim('toggle')
endfunction

function! misar#send(text) abort
  call misar#act(a:text, {})
endfunction

function! misar#stop() abort
  call s:shim('stop')
endfunction

function! misar#status() abort
  return s:shim('status')
endfunction

function! misar#accept() abort
  call s:shim('answer', {'choose': 0}, '')
endfunction

function! misar#reject(reason) abort
  call s:shim('answer', 'no', a:reason)
endfunction

function! misar#log() abort
  call s:shim('log')
endfunction

" With nothing to send, the cursor goes to the input and the selection waits for the message.
function! misar#chat(text, selection, mods) abort
  if a:text !~# '^\%(/explore\)\=\s*$'
    call s:shim('send', a:text, a:selection, a:mods)
    return
  endif
  if a:text =~# '\S'
    call s:shim('send', a:text, {}, a:mods)
  endif
  call s:shim('open', a:mods, a:selection)
endfunction

function! misar#act(text, selection) abort
  call s:shim('send', a:text, a:selection, '')
endfunction

function! misar#edit(instruction, selection) abort
  call s:shim('edit', a:instruction, a:selection)
endfunction

function! misar#quick(selection) abort
  call s:shim('quick', a:selection)
endfunction

" Removes the default visual maps, and no map of the user's.
function! misar#unmap() abort
  for [l:key, l:name] in [['e', 'Explain'], ['f', 'Fix'], ['r', 'Refactor'], ['t', 'Tests']]
    if maparg('<Leader>m' . l:key, 'x') ==# '<Plug>(Misar' . l:name . ')'
      execute 'silent! xunmap <Leader>m' . l:key
    endif
  endfor
endfunction

" Called by the `misar` binary. Its variables are taken away, so that no child editor inherits --yolo.
function! misar#launch() abort
  let g:misar_launch = {'host': $MISAR_HOST, 'arguments': $MISAR_LAUNCH}
  if !filereadable($MISAR_PLUGIN . '/doc/tags')
    execute 'silent! helptags' fnameescape($MISAR_PLUGIN . '/doc')
  endif
  unlet $MISAR_HOST $MISAR_LAUNCH $MISAR_PLUGIN
  runtime plugin/misar.vim
  autocmd VimEnter * ++once ++nested call misar#open()
endfunction
