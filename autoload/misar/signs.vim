" The signs on unreviewed lines. They follow typing, and the host puts them right afterwards.
scriptencoding utf-8

call sign_define('MisarPlus', {'text': &encoding ==# 'utf-8' ? '▎' : '|', 'texthl': 'MisarPlus'})
call sign_define('MisarMinus', {'text': &encoding ==# 'utf-8' ? '▔' : '^', 'texthl': 'MisarMinus'})

function! misar#signs#configure(op) abort
  augroup misar_signs
    autocmd!
    if a:op.enabled
      autocmd BufWinEnter,BufReadPost,BufWritePost,TextChanged,InsertLeave * call s:report(+expand('<abuf>'))
    endif
  augroup END
endfunction

function! s:report(buffer) abort
  if !empty(misar#focus#file_of(a:buffer))
    call misar#host#notify({'type': 'changed', 'buffer': a:buffer})
  endif
endfunction

function! misar#signs#place(op) abort
  if bufexists(a:op.buffer)
    let l:common = {'buffer': a:op.buffer, 'group': 'misar_unreviewed', 'priority': 9}
    call sign_unplace(l:common.group, {'buffer': a:op.buffer})
    call sign_placelist(map(a:op.signs, {_, sign -> extend({'lnum': sign[0] + 1, 'name': sign[1]}, l:common)}))
  endif
endfunction
