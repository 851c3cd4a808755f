" The completion menu of a buffer that takes a prompt. The host finds and ranks the items.

let s:own_item = 'misar'
let s:picks = []

function! misar#menu#furnish() abort
  setlocal omnifunc=misar#menu#omnifunc
  " A word that the editor suggests by itself would take the Enter that sends.
  if exists('+autocomplete')
    setlocal noautocomplete
  endif
  augroup misar_menu
    autocmd TextChangedI,TextChangedP <buffer> call s:request()
    autocmd CompleteDone <buffer> call s:note_pick()
  augroup END
endfunction

function! s:note_pick() abort
  if get(v:completed_item, 'user_data', '') is# s:own_item
    call add(s:picks, v:completed_item.word)
  endif
endfunction

" The words that have been picked from the menu since this was last asked.
function! misar#menu#take_picks() abort
  let l:picks = s:picks
  let s:picks = []
  return l:picks
endfunction

" What Enter types: it takes a picked item, and otherwise closes the menu and types `keys`.
function! misar#menu#enter(keys) abort
  return complete_info(['selected']).selected >= 0 ? "\<C-y>" : (pumvisible() ? "\<C-e>" : '') . a:keys
endfunction

" A line break stands for all earlier lines.
function! s:before_cursor() abort
  return (line('.') > 1 ? ".\n" : '') . strpart(getline('.'), 0, col('.') - 1)
endfunction

function! s:request() abort
  let l:text = s:before_cursor()
  let l:wanted = l:text =~# g:misar#tables#patterns.menu || pumvisible()
  " Showing a menu, or picking from it, changes the text in Vim's eyes too.
  let l:settled = complete_info(['selected']).selected >= 0 || get(b:, 'misar_menu_for') is# l:text
  if l:wanted && !l:settled && get(b:, 'misar_menu', 1)
    call misar#host#notify({'type': 'complete', 'text': l:text})
  endif
  let b:misar_menu_for = l:settled ? l:text : 0
endfunction

" `equal` keeps the editor from filtering by prefix what the host has matched fuzzily.
function! s:items(menu) abort
  return map(copy(a:menu.items), 'extend(v:val, {"equal": 1, "dup": 1, "user_data": s:own_item})')
endfunction

function! misar#menu#show(op) abort
  let l:stale = &filetype !=# 'misar-input' || mode() !=# 'i' || s:before_cursor() !=# a:op.text
  if !l:stale && (!empty(a:op.items) || pumvisible())
    let l:completeopt = &g:completeopt
    noautocmd setglobal completeopt=menuone,noselect
    call complete(col('.') - a:op.replaces, s:items(a:op))
    noautocmd let &g:completeopt = l:completeopt
    let b:misar_menu_for = a:op.text
  endif
endfunction

function! misar#menu#omnifunc(find_start, _) abort
  if !a:find_start
    return s:items(s:offered)
  endif
  let l:menu = misar#host#request({'type': 'complete', 'text': s:before_cursor()})
  let s:offered = type(l:menu) == v:t_dict ? l:menu : {'items': []}
  return empty(s:offered.items) ? -3 : col('.') - 1 - s:offered.replaces
endfunction
