" The public functions. Neovim's shim is in lua/misar, and Vim's in autoload/misar.

function! s:forward(name, ...) abort
  if has('nvim')
    return luaeval('require("misar")[_A[1]](unpack(_A[2])) or 0', [a:name, a:000])
  endif
  return call('misar#commands#' . a:name, a:000)
endfunction

function! misar#open() abort
  call s:forward('open')
endfunction

function! misar#toggle() abort
  call s:forward('toggle')
endfunction

function! misar#send(text) abort
  call s:forward('send', a:text)
endfunction

function! misar#stop() abort
  call s:forward('stop')
endfunction

function! misar#status() abort
  return s:forward('status')
endfunction
