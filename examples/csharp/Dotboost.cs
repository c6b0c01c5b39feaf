// The C library from C#. Copy this file into your project, and put the shared library beside it.

using System;
using System.Runtime.InteropServices;

namespace Dotboost
{
    public enum PixelFormat { Grey = 1, Bgr, Rgb, Bgra, Rgba }

    // The leading fields of a DotboostObject. dotboost.h describes them, and those that follow.
    [StructLayout(LayoutKind.Sequential)]
    public struct Found
    {
        public float X0, Y0, X1, Y1, Confidence;
        public UIntPtr ClassId;
        [MarshalAs(UnmanagedType.ByValArray, SizeConst = 8)] public double[] Corners;
        public double CenterX, CenterY, Angle, Scale;
    }

    // A detector or a matcher. Threads may share one.
    public sealed class Model : SafeHandle
    {
        const int MatcherKind = 2;

        Model() : base(IntPtr.Zero, true) { }

        public static Model Load(string path)
        {
            Check(dotboost_model_load(path, out Model model));
            return model;
        }

        // The objects in 8-bit pixels, best first. `stride` is the bytes from one row to the next.
        public Found[] Find(byte[] pixels, int width, int height, int stride, PixelFormat format)
        {
            if (stride <= 0 || (long)stride * height > pixels.Length)
                throw new ArgumentException("the pixels are fewer than stride * height");
            GCHandle pinned = GCHandle.Alloc(pixels, GCHandleType.Pinned);
            try { return Find(pinned.AddrOfPinnedObject(), width, height, stride, format); }
            finally { pinned.Free(); }
        }

        // The same in a camera's own buffer, or a bitmap's Scan0.
        public Found[] Find(IntPtr pixels, int width, int height, int stride, PixelFormat format)
        {
            var image = new Image
            {
                Data = pixels, Width = (IntPtr)width, Height = (IntPtr)height,
                Stride = (IntPtr)stride, Format = format,
            };
            IntPtr results;
            Check(dotboost_model_kind(this) == MatcherKind
                ? dotboost_match(this, ref image, IntPtr.Zero, out results)
                : dotboost_detect(this, ref image, IntPtr.Zero, out results));
            try
            {
                var all = new Found[(int)dotboost_results_count(results)];
                for (uint i = 0; i < all.Length; i++)
                    all[i] = Marshal.PtrToStructure<Found>(dotboost_results_get(results, (UIntPtr)i));
                return all;
            }
            finally { dotboost_results_free(results); }
        }

        public string NameOf(Found found) =>
            Marshal.PtrToStringUTF8(dotboost_model_class_name(this, found.ClassId));

        public override bool IsInvalid => handle == IntPtr.Zero;

        protected override bool ReleaseHandle()
        {
            dotboost_model_free(handle);
            return true;
        }

        static void Check(int status)
        {
            if (status != 0) throw new ExternalException(Marshal.PtrToStringUTF8(dotboost_last_error()), status);
        }

        [StructLayout(LayoutKind.Sequential)]
        struct Image
        {
            public IntPtr Data, Width, Height, Stride;
            public PixelFormat Format;
            public int Sample;
            public double Black, White;
        }

        const string Library = "dotboost";
        [DllImport(Library)] static extern IntPtr dotboost_last_error();
        [DllImport(Library)] static extern int dotboost_model_load([MarshalAs(UnmanagedType.LPUTF8Str)] string path, out Model model);
        [DllImport(Library)] static extern void dotboost_model_free(IntPtr model);
        [DllImport(Library)] static extern int dotboost_model_kind(Model model);
        [DllImport(Library)] static extern IntPtr dotboost_model_class_name(Model model, UIntPtr classId);
        [DllImport(Library)] static extern int dotboost_detect(Model model, ref Image image, IntPtr options, out IntPtr results);
        [DllImport(Library)] static extern int dotboost_match(Model model, ref Image image, IntPtr options, out IntPtr results);
        [DllImport(Library)] static extern UIntPtr dotboost_results_count(IntPtr results);
        [DllImport(Library)] static extern IntPtr dotboost_results_get(IntPtr results, UIntPtr index);
        [DllImport(Library)] static extern void dotboost_results_free(IntPtr results);
    }
}
