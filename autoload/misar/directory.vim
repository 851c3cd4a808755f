" Reports the working directory of the window in which the user edits. The host works out its project.

let s:reported = ''

" The directory, for a message that is about to tell the host.
function! misar#directory#take() abort
  let s:reported = getcwd(win_id2win(misar#focus#window()))
  return s:reported
endfunction

" Tells the host if it has changed.
function! misar#directory#report(...) abort
  let l:before = s:reported
  if misar#directory#take() !=# l:before
    let l:visible = exists('*misar#panel#is_visible') && misar#panel#is_visible()
    call misar#host#notify({'type': 'moved', 'directory': s:reported, 'visible': l:visible ? v:true : v:false})
  endif
endfunction

augroup misar_directory
  autocmd!
  " With 'autochdir', a look at a library's source must not take the chat away.
  autocmd DirChanged,WinEnter,TabEnter * if !&autochdir | call timer_start(0, 'misar#directory#report') | endif
augroup END
