" Colours, and the text properties and signs that carry them.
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
      \ 'dark': {
      \   'MisarGhost': 'ctermfg=244 guifg=#808080',
      \   'MisarLens': 'ctermfg=240 guifg=#585858',
      \   'MisarAdded': 'ctermbg=22 guibg=#12401c',
      \   'MisarRemoved': 'ctermbg=52 guibg=#4a1518',
      \   'MisarAddedWord': 'ctermbg=28 guibg=#1f6e30',
      \   'MisarRemovedWord': 'ctermbg=124 guibg=#8c2228',
      \   'MisarHunk': 'ctermbg=237 guibg=#3a3a3a',
      \ },
      \ 'light': {
      \   'MisarGhost': 'ctermfg=246 guifg=#949494',
      \   'MisarLens': 'ctermfg=250 guifg=#bcbcbc',
      \   'MisarAdded': 'ctermbg=194 guibg=#d7ffd7',
      \   'MisarRemoved': 'ctermbg=224 guibg=#ffd7d7',
      \   'MisarAddedWord': 'ctermbg=157 guibg=#afffaf',
      \   'MisarRemovedWord': 'ctermbg=217 guibg=#ffafaf',
      \   'MisarHunk': 'ctermbg=254 guibg=#e4e4e4',
      \ },
      \ }
" Where spans overlap, these lie underneath.
let s:outer = ['MisarHeading', 'MisarMuted', 'MisarWarning', 'MisarFailed', 'MisarLink']
" The review's groups have types of their own, so that it can be cleared from the user's buffers.
let s:review_types = ['MisarHunk', 'MisarAdded', 'MisarRemoved', 'MisarAddedWord', 'MisarRemovedWord']

function! misar#marks#define(op) abort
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
function! misar#marks#paint(buffer, from, marks) abort
  let l:by_group = {}
  for [l:row, l:start, l:end, l:group] in a:marks
    let l:line = a:from + l:row + 1
    let l:by_group[l:group] = add(get(l:by_group, l:group, []), [l:line, l:start + 1, l:line, l:end + 1])
  endfor
  for [l:group, l:places] in items(l:by_group)
    call prop_add_list({'bufnr': a:buffer, 'type': l:group}, l:places)
  endfor
endfunction

" Removes a type's properties. The type must stay: undo can bring them back, and Vim crashes on one that has none.
function! misar#marks#clear(buffer, type, group) abort
  if empty(prop_type_get(a:type, {'bufnr': a:buffer}))
    call prop_type_add(a:type, {'bufnr': a:buffer, 'highlight': a:group, 'override': 1})
  else
    call prop_remove({'bufnr': a:buffer, 'type': a:type, 'all': 1})
  endif
endfunction

" Clears what an undo has brought back.
function! s:sweep() abort
  if changenr() <= b:misar_marked_until
    for l:type in misar#review#has(bufnr()) ? [] : s:review_types
      call misar#marks#clear(bufnr(), l:type, l:type)
    endfor
    call prop_remove({'type': 'MisarGhost', 'all': 1})
  endif
endfunction

function! misar#marks#note() abort
  let b:misar_marked_until = changenr() + 1
  augroup misar_sweep
    autocmd! * <buffer>
    autocmd TextChanged <buffer> call s:sweep()
  augroup END
endfunction

function! misar#marks#clear_review(buffer) abort
  call sign_unplace('misar', {'buffer': a:buffer})
  for l:type in s:review_types
    call misar#marks#clear(a:buffer, l:type, l:type)
  endfor
  call misar#buffers#execute(a:buffer, 'call misar#marks#note()')
endfunction

" A virtual line can have only one colour, so it gets that of its band.
function! misar#marks#review(op) abort
  let l:buffer = a:op.buffer
  if a:op.afresh
    call misar#marks#clear_review(l:buffer)
  endif
  " The user may have typed since the host looked; it will look again.
  silent! call misar#marks#paint(l:buffer, 0, a:op.spans)
  for [l:from, l:to, l:group, l:_] in a:op.bands
    let l:sign = {'buffer': l:buffer, 'group': 'misar', 'name': l:group}
    silent! call sign_placelist(map(range(l:from + 1, l:to), {_, line -> extend({'lnum': line}, l:sign)}))
  endfor
  for l:ghost in a:op.ghosts
    " Text above a line would take that line's sign, so it goes below the one before where it can.
    let l:line = l:ghost.above ? max([1, l:ghost.row]) : l:ghost.row + 1
    let l:align = l:ghost.above && l:ghost.row == 0 ? 'above' : 'below'
    for l:runs in l:ghost.lines
      let l:text = join(map(copy(l:runs), 'v:val[0]'), '')
      let l:property = {'bufnr': l:buffer, 'type': l:runs[-1][1][0], 'text': l:text, 'text_align': l:align}
      silent! call prop_add(l:line, 0, l:property)
    endfor
  endfor
endfunction

let &cpoptions = s:cpoptions
