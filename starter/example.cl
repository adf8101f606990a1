kernel void reverse(global const float *in, global float *out)
{
    INDEX here = get_global_id(0), last = get_global_size(0) - 1;
    out[here] = in[last - here];
}
