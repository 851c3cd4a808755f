" Maps. The answer keys among them give back what they shadowed.

" By buffer, with 0 for the global ones: the answer keys, and how to take each away again.
let s:maps = {}
let s:bound = {}

" Maps `keys` in the current buffer to an Ex command.
function! misar#keys#map(mode, keys, command, description) abort
  call s:map(a:mode, '<buffer> <nowait>', a:keys, a:command, a:description)
endfunction

function! s:map(mode, flags, keys, command, description) abort
  let l:keys = substitute(substitute(a:keys, '|', '<Bar>', 'g'), '[[:space:][:cntrl:]]', '<Space>', 'g')
  execute a:mode . 'noremap' a:flags l:keys '<Cmd>' . a:command . '<CR>'
  if has('nvim')
    call mapset(a:mode, 0, extend(maparg(l:keys, a:mode, 0, 1), {'desc': a:description}))
  endif
  return l:keys
endfunction

" Replaces a buffer's answer keys or, for buffer 0, those that work everywhere.
function! misar#keys#bind(buffer, maps) abort
  let s:maps[a:buffer] = a:maps
  if a:buffer == 0
    " A buffer of its own has no maps that would hide the global ones from maparg().
    let s:blank = bufloaded(get(s:, 'blank', -1)) ? s:blank : misar#scratch#create('')
  endif
  if a:buffer == 0 || bufloaded(a:buffer)
    call misar#native#call('buffers', 'execute', a:buffer ? a:buffer : s:blank, printf('call misar#keys#bind_here(%d)', a:buffer))
  endif
endfunction

function! misar#keys#bind_here(owner) abort
  let l:scope = a:owner ? '<buffer>' : ''
  for [l:mode, l:keys, l:shadowed] in reverse(get(s:bound, a:owner, []))
    execute 'silent!' l:mode . 'unmap' l:scope l:keys
    if !empty(l:shadowed) && l:shadowed.buffer == (a:owner != 0)
      call mapset(l:mode, 0, l:shadowed)
    endif
  endfor
  let [s:bound[a:owner], l:maps] = [[], s:maps[a:owner]]
  let l:wanted = map(copy(l:maps), {index, map -> [map.keys, printf('call misar#keys#press(%d, %d)', a:owner, index), map]})
  if !empty(l:maps) && !empty(l:maps[0].prefix)
    call add(l:wanted, [l:maps[0].prefix, printf('call misar#keys#await(%d)', a:owner), {'description': 'Misar', 'insert': l:maps[0].insert}])
  endif
  for [l:keys, l:command, l:map] in l:wanted
    for l:mode in l:map.insert ? ['n', 'i'] : ['n']
      let l:shadowed = maparg(l:keys, l:mode, 0, 1)
      call add(s:bound[a:owner], [l:mode, s:map(l:mode, l:scope, l:keys, l:command, l:map.description), l:shadowed])
    endfor
  endfor
endfunction

" Runs when the prefix has outlasted 'timeoutlen'. Its second key must not then be taken for an edit.
function! misar#keys#await(owner) abort
  let l:maps = s:maps[a:owner]
  let l:key = getcharstr()
  let l:index = index(map(copy(l:maps), 'v:val.keys'), l:maps[0].prefix . l:key)
  if l:index >= 0
    call s:press(l:maps[l:index])
  elseif l:key !=# "\<Esc>"
    call feedkeys(substitute(l:maps[0].prefix, '<[^<>"\\]\+>', {name -> eval('"\' . name[0] . '"')}, 'g') . l:key, 'in')
  endif
endfunction

function! misar#keys#press(owner, index) abort
  call s:press(s:maps[a:owner][a:index])
endfunction

function! s:press(map) abort
  if misar#panel#hides_question()
    " Nobody should answer what they have not seen.
    return misar#panel#open('', 0)
  endif
  let l:where = {'buffer': bufnr(), 'row': line('.') - 1, 'visible': [line('w0') - 1, line('w$') - 1]}
  call misar#host#notify(extend(l:where, {'type': 'press', 'question': a:map.question, 'key': a:map.key, 'moves': get(g:, 'misar#review#moves')}))
endfunction
