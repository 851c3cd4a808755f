" Buffer-local maps. The answer keys among them give back what they shadowed.

" Maps `keys` in the current buffer to an Ex command.
function! misar#keys#map(mode, keys, command, description) abort
  let l:keys = substitute(substitute(a:keys, '|', '<Bar>', 'g'), '[[:space:][:cntrl:]]', '<Space>', 'g')
  execute a:mode . 'noremap <buffer> <nowait>' l:keys '<Cmd>' . a:command . '<CR>'
  if has('nvim')
    call mapset(a:mode, 0, extend(maparg(l:keys, a:mode, 0, 1), {'desc': a:description}))
  endif
  return l:keys
endfunction

" Replaces a buffer's answer keys.
function! misar#keys#bind(buffer, maps) abort
  if bufloaded(a:buffer) && !(empty(a:maps) && empty(getbufvar(a:buffer, 'misar_maps')))
    let s:wanted = a:maps
    call misar#native#call('buffers', 'execute', a:buffer, 'call misar#keys#bind_here()')
  endif
endfunction

function! misar#keys#bind_here() abort
  for [l:mode, l:keys, l:shadowed] in get(b:, 'misar_bound', [])
    execute 'silent!' l:mode . 'unmap <buffer>' l:keys
    if get(l:shadowed, 'buffer')
      call mapset(l:mode, 0, l:shadowed)
    endif
  endfor
  let [b:misar_maps, b:misar_bound] = [s:wanted, []]
  for l:index in range(len(s:wanted))
    let l:map = s:wanted[l:index]
    for l:mode in l:map.insert ? ['n', 'i'] : ['n']
      let l:shadowed = maparg(l:map.keys, l:mode, 0, 1)
      let l:keys = misar#keys#map(l:mode, l:map.keys, printf('call misar#keys#press(%d)', l:index), l:map.description)
      call add(b:misar_bound, [l:mode, l:keys, l:shadowed])
    endfor
  endfor
endfunction

function! misar#keys#press(index) abort
  let l:map = b:misar_maps[a:index]
  call misar#host#notify({'type': 'press', 'question': l:map.question, 'key': l:map.key, 'buffer': bufnr(), 'row': line('.') - 1})
endfunction
