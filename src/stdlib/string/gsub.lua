-- string.gsub. `start` does all the work unless a replacement has to come from Lua code. It then returns a job, and
-- `replace` takes the replacement for one match and gives the first capture of the next.
local start, replace, captures, finish = ...

return function(...)
  local result, count, capture, job, replacement = start(...)
  if job then
    local subject, arity = result, count
    if arity == 0 then
      repeat capture = replace(job, subject, replacement[capture]) until not capture
    elseif arity == 1 then
      repeat capture = replace(job, subject, (replacement(capture))) until not capture
    else
      repeat until not replace(job, subject, (replacement(captures(job, subject))))
    end
    result, count = finish(job, subject)
  end
  return result, count
end
