" The keys that answer a question. They give back what they shadowed.

" By buffer, with 0 for the global ones: the answer keys, and how to take each away again.
let s:maps = {}
let s:bound = {}
let s:letters = g:misar#tables#keys.letters
" The prefix whose keys do nothing while they answer nothing, and the maps that see to that.
let s:guard = {'prefix': '', 'maps': []}

function! s:spelt(keys) abort
  return substitute(substitute(a:keys, '|', '<Bar>', 'g'), '[[:space:][:cntrl:]]', '<Space>', 'g')
endfunction

" The characters that keys stand for.
function! s:typed(keys) abort
  let l:Leader = {name -> get(g:, 'map' . tolower(name[1]) . 'leader', '\')}
  let l:keys = substitute(a:keys, '\c<\(local\)\=leader>', l:Leader, 'g')
  return substitute(l:keys, '<[^<>"\\]\+>', {name -> eval('"\' . name[0] . '"')}, 'g')
endfunction

function! s:map(mode, flags, keys, command) abort
  let l:keys = s:spelt(a:keys)
  execute a:mode . 'noremap' a:flags l:keys '<Cmd>' . a:command . '<CR>'
  return l:keys
endfunction

" Replaces a buffer's answer keys or, for buffer 0, those that work everywhere.
function! misar#answers#bind(buffer, maps) abort
  let s:maps[a:buffer] = a:maps
  if a:buffer == 0
    " A buffer of its own has no maps that would hide the global ones from maparg().
    let s:blank = bufloaded(get(s:, 'blank', -1)) ? s:blank : misar#scratch#create('')
  endif
  if a:buffer == 0 || bufloaded(a:buffer)
    let l:command = printf('call misar#answers#bind_here(%d)', a:buffer)
    call misar#buffers#execute(a:buffer ? a:buffer : s:blank, l:command)
  endif
endfunction

function! misar#answers#bind_here(owner) abort
  let l:scope = a:owner ? '<buffer>' : ''
  for [l:mode, l:keys, l:shadowed] in reverse(get(s:bound, a:owner, []))
    execute 'silent!' l:mode . 'unmap' l:scope l:keys
    if !empty(l:shadowed) && l:shadowed.buffer == (a:owner != 0)
      call mapset(l:mode, 0, l:shadowed)
    endif
  endfor
  let s:bound[a:owner] = []
  let l:maps = s:maps[a:owner]
  let l:press = 'call misar#answers#press(%d, %d)'
  let l:wanted = map(copy(l:maps), {index, map -> [map.keys, printf(l:press, a:owner, index), map.insert]})
  if !empty(l:maps) && !empty(l:maps[0].prefix)
    if a:owner == 0
      call s:guard(l:maps[0].prefix, l:maps[0].insert)
    endif
    call add(l:wanted, [l:maps[0].prefix, printf('call misar#answers#await(%d)', a:owner), l:maps[0].insert])
  endif
  for [l:keys, l:command, l:insert] in l:wanted
    for l:mode in l:insert ? ['n', 'i'] : ['n']
      let l:shadowed = maparg(l:keys, l:mode, 0, 1)
      call add(s:bound[a:owner], [l:mode, s:map(l:mode, l:scope, l:keys, l:command), l:shadowed])
    endfor
  endfor
endfunction

" An answer that comes late or twice would be taken for an edit: <C-g>x deletes a character. So from the first
" question on, the answer keys that the user has not mapped stay mapped.
function! s:guard(prefix, insert) abort
  if a:prefix ==# s:guard.prefix
    return
  endif
  for [l:mode, l:keys] in s:guard.maps
    if maparg(l:keys, l:mode) =~# 'misar#answers#'
      execute l:mode . 'unmap' l:keys
    endif
  endfor
  let s:guard = {'prefix': a:prefix, 'maps': []}
  let l:wanted = map(copy(s:letters), {_, letter -> [a:prefix . letter, 'call misar#answers#idle()']})
  " CTRL-G alone is a command in Normal mode, and waits for its second key by itself in Insert mode.
  if s:typed(a:prefix) !=# "\<C-g>"
    call add(l:wanted, [a:prefix, 'call misar#answers#await(0)'])
  endif
  for [l:keys, l:command] in l:wanted
    for l:mode in a:insert ? ['n', 'i'] : ['n']
      if empty(maparg(s:spelt(l:keys), l:mode, 0, 1))
        call add(s:guard.maps, [l:mode, s:map(l:mode, '', l:keys, l:command)])
      endif
    endfor
  endfor
endfunction

function! misar#answers#idle() abort
  let l:words = g:misar#tables#words
  call misar#status#echo(g:misar#status#question ? l:words.wrong_answer : l:words.no_question, 'info')
endfunction

" Runs when the prefix has outlasted 'timeoutlen'. Its second key must not then be taken for an edit.
function! misar#answers#await(owner) abort
  let l:maps = s:maps[a:owner]
  let l:prefix = empty(l:maps) ? s:guard.prefix : l:maps[0].prefix
  let l:key = getcharstr()
  let l:index = index(map(copy(l:maps), 'v:val.keys'), l:prefix . l:key)
  if l:index >= 0
    call s:press(l:maps[l:index])
  elseif index(s:letters, l:key) >= 0
    call misar#answers#idle()
  elseif l:key !=# "\<Esc>"
    call feedkeys(s:typed(l:prefix) . l:key, 'in')
  endif
endfunction

function! misar#answers#press(owner, index) abort
  call s:press(s:maps[a:owner][a:index])
endfunction

function! s:press(map) abort
  if exists('b:misar_revising')
    " The answer would be to the text as it was.
    return misar#status#echo(b:misar_revising, 'info')
  elseif misar#panel#hides_question()
    " Nobody should answer what they have not seen.
    return misar#panel#open('', 0)
  endif
  let l:where = {'buffer': bufnr(), 'row': line('.') - 1, 'visible': [line('w0') - 1, line('w$') - 1]}
  let l:where.moves = get(g:, 'misar#review#moves')
  call misar#host#notify(extend(l:where, {'type': 'press', 'question': a:map.question, 'key': a:map.key}))
endfunction
