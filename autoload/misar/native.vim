" Calls a primitive that exists once for each editor: in lua/misar, or in autoload/misar/vim.
" `module` is 'channel', 'buffers' or 'draw'.
function! misar#native#call(module, name, ...) abort
  if has('nvim')
    return luaeval('require("misar." .. _A[1])[_A[2]](unpack(_A[3]))', [a:module, a:name, a:000])
  endif
  return call('misar#vim#' . a:module . '#' . a:name, a:000)
endfunction
