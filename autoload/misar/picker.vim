" A list to choose from, in a popup.

function! misar#picker#open(op) abort
  let l:items = map(copy(a:op.items), '(v:key + 1) . ": " . v:val')
  let l:state = {'title': a:op.title, 'all': l:items, 'shown': l:items, 'number': '', 'filter': ''}
  let l:Choice = {index -> index > 0 && !empty(l:state.shown) ? str2nr(l:state.shown[index - 1]) - 1 : v:null}
  let l:picked = {'type': 'picked', 'question': a:op.question}
  let l:Answer = {_, index -> misar#host#notify(extend(l:picked, {'choice': l:Choice(index)}))}
  let l:options = {'title': ' ' . a:op.title . ' ', 'callback': l:Answer, 'maxheight': &lines - 6}
  call popup_menu(l:items, extend(l:options, {'filter': function('s:pick_key', [l:state])}))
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
    let l:is_beyond = str2nr(a:state.number) > len(a:state.all)
    let a:state.number = ''
    return l:is_beyond && a:key ==# "\<CR>" || popup_filter_menu(a:popup, a:key ==# 'q' ? "\<Esc>" : a:key)
  endif
  return 1
endfunction
