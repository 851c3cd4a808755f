" Drawing with text properties, signs and popups.
let s:cpoptions = &cpoptions
set cpoptions&vim

" For the groups whose usual links Vim lacks, or shows as an underline.
let s:instead = {
      \ 'MisarBold': 'term=bold cterm=bold gui=bold',
      \ 'MisarItalic': 'term=italic cterm=italic gui=italic',
      \ 'MisarStrike': 'cterm=strikethrough gui=strikethrough',
      \ 'MisarDone': 'MoreMsg', 'MisarPlus': 'MoreMsg', 'MisarMinus': 'WarningMsg', 'MisarHunk': 'Folded',
      \ 'MisarAgent': 'Type', 'MisarBar': 'NonText',
      \ }
let s:bands = {
      \ 'dark': {'MisarGhost': 'ctermfg=244 guifg=#808080', 'MisarLens': 'ctermfg=240 guifg=#585858',
      \   'MisarAdded': 'ctermbg=22 guibg=#12401c', 'MisarRemoved': 'ctermbg=52 guibg=#4a1518', 'MisarRemovedWord': 'ctermbg=124 guibg=#8c2228', 'MisarHunk': 'ctermbg=237 guibg=#3a3a3a'},
      \ 'light': {'MisarGhost': 'ctermfg=246 guifg=#949494', 'MisarLens': 'ctermfg=250 guifg=#bcbcbc',
      \   'MisarAdded': 'ctermbg=194 guibg=#d7ffd7', 'MisarRemoved': 'ctermbg=224 guibg=#ffd7d7', 'MisarRemovedWord': 'ctermbg=217 guibg=#ffafaf', 'MisarHunk': 'ctermbg=254 guibg=#e4e4e4'},
      \ }
" Where spans overlap, these lie underneath.
let s:outer = ['MisarHeading', 'MisarMuted', 'MisarWarning', 'MisarFailed', 'MisarLink']
" The review's groups have types of their own, so that it can be cleared from the user's buffers.
let s:review_types = ['MisarHunk', 'MisarAdded', 'MisarRemovedWord']

function! misar#vim#draw#highlights(op) abort
  let s:links = a:op.links
  call s:define_groups()
  augroup misar_colours
    autocmd!
    autocmd ColorScheme * call s:define_groups()
  augroup END
  for l:group in filter(map(copy(s:links), 'v:val[0]'), 'empty(prop_type_get(v:val))')
    call prop_type_add(l:group, {'highlight': l:group, 'combine': 1, 'priority': index(s:outer, l:group) < 0})
  endfor
  call sign_define([
        \ {'name': 'MisarAdded', 'text': '+', 'texthl': 'MisarPlus', 'linehl': 'MisarAdded'},
        \ {'name': 'MisarRemoved', 'text': '-', 'texthl': 'MisarMinus', 'linehl': 'MisarRemoved'},
        \ ])
endfunction

function! s:define_groups() abort
  " Without a colour scheme, Vim's diff colours make code unreadable, and nothing is dim.
  let l:plain = !exists('g:colors_name') && (&t_Co >= 256 || has('gui_running')) ? s:bands[&background] : {}
  for [l:group, l:link] in s:links
    let l:look = get(l:plain, l:group, get(s:instead, l:group, l:link))
    execute 'highlight default' (l:look =~# '=' ? '' : 'link') l:group l:look
  endfor
endfunction

" `marks` are [row, start, end, group], with rows counted from `from`.
function! s:paint(buffer, from, marks) abort
  let l:by_group = {}
  for [l:row, l:start, l:end, l:group] in a:marks
    let l:by_group[l:group] = add(get(l:by_group, l:group, []), [a:from + l:row + 1, l:start + 1, a:from + l:row + 1, l:end + 1])
  endfor
  for [l:group, l:places] in items(l:by_group)
    call prop_add_list({'bufnr': a:buffer, 'type': l:group}, l:places)
  endfor
endfunction

" Replaces a modifiable buffer's lines from a row on, or puts lines above its first.
" Bands are left out: signs grow slower with their number.
function! misar#vim#draw#lines(buffer, op) abort
  let l:end = a:op.from + len(a:op.lines)
  if a:op.above
    call appendbufline(a:buffer, 0, a:op.lines)
  elseif !empty(a:op.lines)
    call setbufline(a:buffer, a:op.from + 1, a:op.lines)
  endif
  if !a:op.above && !empty(getbufline(a:buffer, l:end + 1))
    silent call deletebufline(a:buffer, l:end + 1, '$')
  endif
  call s:paint(a:buffer, a:op.from, a:op.marks)
endfunction

" Shows a dim text in the first line; '' removes it.
function! misar#vim#draw#hint(buffer, text) abort
  if empty(prop_type_get('MisarHint'))
    " The host has yet to name the groups, and Vim has no Comment until syntax is on.
    highlight default link MisarMuted Comment
    call prop_type_add('MisarHint', {'highlight': 'MisarMuted'})
  endif
  call prop_remove({'bufnr': a:buffer, 'type': 'MisarHint', 'all': 1})
  if !empty(a:text)
    call prop_add(1, 0, {'bufnr': a:buffer, 'type': 'MisarHint', 'text': a:text})
  endif
endfunction

" Removes a type's properties. The type itself must stay: undo can bring them back, and Vim crashes on one that has none.
function! s:clear_type(buffer, type, group) abort
  if empty(prop_type_get(a:type, {'bufnr': a:buffer}))
    call prop_type_add(a:type, {'bufnr': a:buffer, 'highlight': a:group, 'override': 1})
  else
    call prop_remove({'bufnr': a:buffer, 'type': a:type, 'all': 1})
  endif
endfunction

" Clears what an undo has brought back.
function! s:sweep() abort
  if changenr() <= b:misar_marked_until
    call map(misar#review#has(bufnr()) ? [] : copy(s:review_types), {_, type -> s:clear_type(bufnr(), type, type)})
    call prop_remove({'type': 'MisarGhost', 'all': 1})
  endif
endfunction

function! misar#vim#draw#note_marks() abort
  let b:misar_marked_until = changenr() + 1
  augroup misar_sweep
    autocmd! * <buffer>
    autocmd TextChanged <buffer> call s:sweep()
  augroup END
endfunction

" Shows lines at the cursor; [] removes them. Finding a property in a long buffer is slow, so their place is kept.
function! misar#vim#draw#ghost(buffer, lines) abort
  if exists('s:ghost_line')
    let l:near = [max([1, s:ghost_line - 2]), min([s:ghost_line + 15, getbufinfo(a:buffer)[0].linecount])]
    silent! let l:removed = call('prop_remove', [{'bufnr': a:buffer, 'type': 'MisarGhost', 'all': 1}] + l:near)
    if !get(l:, 'removed')
      call prop_remove({'bufnr': a:buffer, 'type': 'MisarGhost', 'all': 1})
    endif
    unlet s:ghost_line
  endif
  if !empty(a:lines)
    let s:ghost_line = line('.')
    call misar#vim#draw#note_marks()
    call map(filter(a:lines[:0], '!empty(v:val)'), {_, text -> prop_add(line('.'), col('.'), {'type': 'MisarGhost', 'text': text})})
    call map(a:lines[1:], {_, text -> prop_add(line('.'), 0, {'type': 'MisarGhost', 'text': text . ' ', 'text_align': 'below'})})
  endif
  " Vim 9.0 garbles the rows below when it redraws only a part of the window.
  noautocmd let &l:list = &l:list
endfunction

" `items` are [row, text].
function! misar#vim#draw#lenses(buffer, items) abort
  call s:clear_type(a:buffer, 'MisarLensText', 'MisarLens')
  for [l:row, l:text] in a:items
    silent! call prop_add(l:row + 1, 0, {'bufnr': a:buffer, 'type': 'MisarLensText', 'text': l:text})
  endfor
endfunction

function! misar#vim#draw#clear_review(buffer) abort
  call sign_unplace('misar', {'buffer': a:buffer})
  call map(copy(s:review_types), {_, type -> s:clear_type(a:buffer, type, type)})
  call misar#vim#buffers#execute(a:buffer, 'call misar#vim#draw#note_marks()')
endfunction

" A virtual line can have only one colour, so it gets that of its band.
function! misar#vim#draw#review_marks(op) abort
  let l:buffer = a:op.buffer
  if a:op.afresh
    call misar#vim#draw#clear_review(l:buffer)
  endif
  " The user may have typed since the host looked; it will look again.
  silent! call s:paint(l:buffer, 0, a:op.spans)
  for [l:from, l:to, l:group, l:_] in a:op.bands
    silent! call sign_placelist(map(range(l:from + 1, l:to), '{"buffer": l:buffer, "group": "misar", "name": l:group, "lnum": v:val}'))
  endfor
  for l:ghost in a:op.ghosts
    " Text above a line would take that line's sign, so it goes below the one before where it can.
    let [l:line, l:align] = !l:ghost.above ? [l:ghost.row + 1, 'below'] : l:ghost.row ? [l:ghost.row, 'below'] : [1, 'above']
    for l:runs in l:ghost.lines
      let l:text = join(map(copy(l:runs), 'v:val[0]'), '')
      silent! call prop_add(l:line, 0, {'bufnr': l:buffer, 'type': l:runs[-1][1][0], 'text': l:text, 'text_align': l:align})
    endfor
  endfor
endfunction

" Vim shows what is above the first line by itself.
function! misar#vim#draw#reveal_top() abort
endfunction

" Only syntax is wanted: a file type's plugins have no business with text that the user has not accepted.
function! misar#vim#draw#colour_like(buffer, _) abort
  if exists('#filetypedetect#BufRead')
    let [l:ignored, &eventignore] = [&eventignore, 'FileType']
    try
      call misar#vim#buffers#execute(a:buffer, 'doautocmd <nomodeline> filetypedetect BufRead')
    finally
      let &eventignore = l:ignored
    endtry
    call setbufvar(a:buffer, '&syntax', getbufvar(a:buffer, '&filetype'))
  endif
endfunction

" Vim's popups take no typing, so this is a split at the bottom.
function! misar#vim#draw#float(buffer, title, _, height) abort
  call win_gotoid(misar#window#split(win_getid(), printf('botright %d split', a:height)))
  call misar#window#put(win_getid(), a:buffer)
  let &l:statusline = ' ' . substitute(a:title, '%', '%%', 'g')
endfunction

" Shows a line in the top right corner until it is replaced; '' removes it.
function! misar#vim#draw#notice(text) abort
  call popup_close(get(s:, 'notice', 0))
  let l:options = {'line': 1, 'col': &columns, 'pos': 'topright', 'highlight': 'Pmenu', 'tabpage': -1}
  let s:notice = empty(a:text) ? 0 : popup_create(a:text, l:options)
endfunction

function! misar#vim#draw#pick(op) abort
  let l:items = map(copy(a:op.items), '(v:key + 1) . ": " . v:val')
  let l:state = {'title': a:op.title, 'all': l:items, 'shown': l:items, 'number': '', 'filter': ''}
  let l:Choice = {index -> index > 0 && !empty(l:state.shown) ? str2nr(l:state.shown[index - 1]) - 1 : v:null}
  let l:Answer = {_, index -> misar#host#notify({'type': 'picked', 'question': a:op.question, 'choice': l:Choice(index)})}
  call popup_menu(l:items, {'title': ' ' . a:op.title . ' ', 'callback': l:Answer, 'filter': function('s:pick_key', [l:state]), 'maxheight': &lines - 6})
  " Vim is already waiting for a key with maps on, and would hand the popup what that key is mapped to.
  call feedkeys("\<Ignore>", 'in')
endfunction

" Digits go to an item. After a slash, what is typed narrows the list.
function! s:pick_key(state, popup, key) abort
  if empty(a:state.filter) ? a:key ==# '/' : a:key =~# '^[[:print:]]$' || a:key ==# "\<BS>"
    let a:state.filter = a:key ==# "\<BS>" ? slice(a:state.filter, 0, -1) : a:state.filter . a:key
    let a:state.shown = len(a:state.filter) > 1 ? matchfuzzy(a:state.all, a:state.filter[1:]) : a:state.all
    call popup_settext(a:popup, a:state.shown)
    call popup_setoptions(a:popup, {'title': printf(' %s %s', a:state.title, a:state.filter)})
    call win_execute(a:popup, 'call cursor(1, 1)')
  elseif a:key =~# '^\d$'
    let a:state.number .= a:key
    call win_execute(a:popup, 'call cursor(str2nr(a:state.number), 1)')
  else
    let [l:is_beyond, a:state.number] = [str2nr(a:state.number) > len(a:state.all), '']
    return l:is_beyond && a:key ==# "\<CR>" || popup_filter_menu(a:popup, a:key ==# 'q' ? "\<Esc>" : a:key)
  endif
  return 1
endfunction

function! misar#vim#draw#fire(event, data) abort
  if exists('#User#' . a:event) || exists('#User#Misar*')
    let g:misar_event = a:data
    execute 'doautocmd <nomodeline> User' a:event
  endif
endfunction

" Runs :startinsert or :stopinsert. From a callback they would wait for the next key, so keys do it.
function! misar#vim#draw#switch_mode(command) abort
  if empty(state('c'))
    execute a:command
  elseif a:command ==# 'stopinsert' ? mode() =~# '[iR]' : mode(1) ==# 'n'
    call feedkeys({'stopinsert': "\<C-\>\<C-n>", 'startinsert': 'i', 'startinsert!': 'A'}[a:command], 'in')
  endif
endfunction

let &cpoptions = s:cpoptions
